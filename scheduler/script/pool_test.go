package script

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/scheduler/internal/outbound"
)

// startEndless starts a script that never ends, and returns once it is running.
func (b *bench) startEndless(ctx context.Context) <-chan Outcome {
	running, outcome := make(chan struct{}), make(chan Outcome, 1)
	req := b.request("println(\"running\")\nfor {}")
	req.Log = func(string) { close(running) }
	go func() { outcome <- b.Run(ctx, req) }()
	select {
	case <-running:
	case early := <-outcome:
		b.t.Fatalf("the script ended early: %v", early.Error)
	}
	return outcome
}

func TestACrashFailsItsRunAlone(t *testing.T) {
	b := newBench(t, Config{MemoryLimit: 256 << 20})
	for name, c := range map[string]struct {
		source string
		line   int
		want   string
	}{
		"endless recursion":   {"\nvar f func(int) int; f = func(n int) int { return f(n+1) + 1 }; f(0)", 2, "ran out of stack"},
		"one huge allocation": {"\nreturn len(make([]byte, 8<<30))", 2, "ran out of memory; a run may use 256 MiB"},
		"a growing hoard":     {"var all [][]byte\nfor { all = append(all, make([]byte, 32<<20)) }", 2, "ran out of memory"},
		"a goroutine's panic": {"ready := make(chan bool)\ngo func() { <-ready; panic(errors.New(\"lost\")) }(); close(ready); select {}", 2, "panic: lost"},
		"a fatal error":       {"var mu sync.Mutex\nmu.Unlock()", 2, "fatal error: sync: unlock of unlocked mutex"},
	} {
		t.Run(name, func(t *testing.T) {
			wantFailure(t, b.run(c.source), c.line, c.want)
			wantResult(t, b.run("return 1"), "1")
		})
	}
}

func TestAScriptMayUseMuchOfItsMemory(t *testing.T) {
	wantResult(t, newBench(t, Config{}).run("return len(make([]byte, 100<<20)) >> 20"), "100")
}

func TestAnEndlessLoopTimesOutAtItsLine(t *testing.T) {
	b := newBench(t, Config{})
	req := b.request("print(\"started\")\nfor {}")
	// On a busy machine, a short timeout may pass before the script starts.
	for req.Timeout = 200 * time.Millisecond; ; req.Timeout *= 2 {
		got := b.Run(t.Context(), req)
		if got.Status != job.RunTimedOut || !strings.Contains(got.Error.Message, req.Timeout.String()) {
			t.Fatalf("got %s, %v", got.Status, got.Error)
		}
		if got.Log == "started" && got.Error.Line == 2 {
			return
		}
		if req.Timeout > 20*time.Second {
			t.Fatalf("got log %q and %v", got.Log, got.Error)
		}
	}
}

func TestARunIsCanceledByItsContextOrByClose(t *testing.T) {
	b := newBench(t, Config{})
	ctx, cancel := context.WithCancelCause(t.Context())
	first, second := b.startEndless(ctx), b.startEndless(t.Context())
	cancel(errors.New("replaced"))
	if got := <-first; got.Status != job.RunCanceled || got.Error.Message != "replaced" || got.Log != "running\n" {
		t.Errorf("canceled run: %+v", got)
	}
	b.Close()
	for _, got := range []Outcome{<-second, b.run("return 1")} {
		if got.Status != job.RunCanceled {
			t.Errorf("run on a closed pool: %+v", got)
		}
	}
}

func TestAFullPoolRefusesRunsButStillChecks(t *testing.T) {
	b := newBench(t, Config{Workers: 1, MaxWait: 200 * time.Millisecond})
	ctx, cancel := context.WithCancel(t.Context())
	busy := b.startEndless(ctx)
	wantFailure(t, b.run("return 1"), 0, "all 1 script workers stayed busy for 200ms")
	if err := b.Check(t.Context(), "return 1"); err != nil {
		t.Error(err)
	}
	cancel()
	<-busy
	wantResult(t, b.run("return 1"), "1")
}

func TestTheQueueForWorkersIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(1, time.Minute)
		var entering sync.WaitGroup
		for range 1 + maxWaiting {
			entering.Go(func() { _ = g.enter(t.Context()) })
			synctest.Wait()
		}
		start := time.Now()
		if err := g.enter(t.Context()); !errors.Is(err, fleet.ErrOverLimit) || time.Since(start) > 0 {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
		entering.Wait()
	})
}

func TestConcurrentRunsShareNothing(t *testing.T) {
	b := newBench(t, Config{Workers: 3})
	var runs sync.WaitGroup
	for i := range 8 {
		runs.Go(func() {
			req := b.request(`was := errors.ErrUnsupported.Error(); errors.ErrUnsupported = errors.New("x"); return []any{was, params["n"]}`)
			req.Params = fmt.Appendf(nil, `{"n":%d}`, i)
			wantResult(t, b.Run(t.Context(), req), fmt.Sprintf(`["unsupported operation",%d]`, i))
		})
	}
	runs.Wait()
}

func TestAWorkerThatCannotStartIsNotBlamedOnTheScript(t *testing.T) {
	pool, err := NewPool(Config{WorkerArgs: []string{"-no-such-flag"}, HTTP: outbound.New(directory{}, outbound.Policy{})})
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	err = pool.Check(t.Context(), "return 1")
	if _, blamed := errors.AsType[*Error](err); blamed || !errors.Is(err, errNeverStarted) || !strings.Contains(err.Error(), "no-such-flag") {
		t.Errorf("got %v", err)
	}
}

// Runs follow one another at once, so each also pays for starting a worker.
func BenchmarkTrivialScript(b *testing.B) {
	pool := newBench(b, Config{})
	for b.Loop() {
		wantResult(b, pool.run("return 1"), "1")
	}
}

func BenchmarkScriptThatSendsACommand(b *testing.B) {
	pool := newBench(b, Config{})
	for b.Loop() {
		wantResult(b, pool.run(`log.Info("shedding"); return fleet.Broadcast().For("2h").Send("shed", Params{"target_c": 27}).Total`), "3")
	}
}

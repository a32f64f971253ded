package scheduler

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/scheduler/namespace"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// A callee records what it is sent, and answers with the given statuses and then 200.
type callee struct {
	*httptest.Server
	mu    sync.Mutex
	calls []received
}

type received struct {
	line, body string
	header     http.Header
}

func (s *site) serve(statuses ...int) *callee {
	svc := &callee{}
	svc.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		svc.mu.Lock()
		defer svc.mu.Unlock()
		if n := len(svc.calls); n < len(statuses) {
			w.WriteHeader(statuses[n])
		}
		svc.calls = append(svc.calls, received{r.Method + " " + r.URL.Path, string(must(io.ReadAll(r.Body))), r.Header})
		fmt.Fprint(w, "noted")
	}))
	s.Cleanup(svc.Close)
	return svc
}

func (svc *callee) addr() string { return svc.Listener.Addr().String() }

func (svc *callee) received() []received {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	return slices.Clone(svc.calls)
}

func TestHTTPJobIsRetriedUnderOneIdempotencyKey(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("a")
	svc := s.serve(http.StatusServiceUnavailable)
	run := s.runToEnd(s.create(never, `"retries":1,"retry_backoff":"1ms"`,
		`"http":{"url":"`+svc.URL+`/notices","headers":{"X-Plant":"east"},"body":{"a":1}}`), "")

	s.equal("result", string(run.Result), `{"status":200,"body":"noted"}`)
	s.equal("calls", len(svc.received()), 2)
	for _, call := range svc.received() {
		s.equal("call", []string{call.line, call.body, call.header.Get("X-Plant"), call.header.Get("Idempotency-Key")},
			[]string{"POST /notices", `{"a":1}`, "east", run.ID})
	}
}

func TestRunThatOutlastsItsTimeoutTimesOut(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("a")
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	for name, action := range map[string]string{"call": `"http":{"url":"` + silent.URL + `"}`, "script": scripted("time.Sleep(time.Hour)")} {
		s.equal(name, s.runToEnd(s.create(`"name":"`+name+`","timeout":"200ms"`, never, action), "").Status, job.RunTimedOut)
	}
}

func TestJobCannotCallADeniedNetwork(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.settings.DenyNetworks = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	s.start("a")
	svc := s.serve()
	s.contains(s.runToEnd(s.create(never, `"http":{"url":"`+svc.URL+`"}`), "").Error, "denied network")
	s.equal("calls", len(svc.received()), 0)
}

func TestNamespaceJoinsLeasedAndZooKeeperInstances(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.zooKeeper = testbed.ZooKeeper(t).Addr
	a, leased, kept := s.start("a"), s.serve(http.StatusTeapot), s.serve()
	s.jobs.Engine = a
	must(s.jobs.Register(t.Context(), operator, "billing", leased.addr()))
	ctx, withdraw := context.WithCancel(t.Context())
	withdrawn := make(chan error)
	go func() { withdrawn <- namespace.ZooKeeper{Servers: s.zooKeeper}.Register(ctx, "billing", kept.addr()) }()
	awaitInstances := func(count int) {
		testbed.Eventually(t, "the instances", func() bool { return len(must(s.jobs.Instances(t.Context(), operator))) == count })
	}
	awaitInstances(2)

	j := s.create(never, `"http":{"url":"billing/flush","all":true}`)
	s.contains(s.runToEnd(j, "").Error, "1 of 2 instances failed; the first was "+leased.addr()+": status 418")
	s.equal("status", s.runToEnd(j, "").Status, job.RunSucceeded)
	s.equal("calls", []int{len(leased.received()), len(kept.received())}, []int{2, 2})

	withdraw()
	s.ok(<-withdrawn)
	s.ok(s.jobs.Withdraw(t.Context(), operator, "billing", leased.addr()))
	awaitInstances(0)
	s.contains(s.runToEnd(j, "").Error, `namespace "billing" has no instances`)
}

func TestRetriedScriptStartsFromTheSameStateAndSendsNothingTwice(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("a")
	var calls atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, calls.Add(1)) }))
	t.Cleanup(service.Close)
	job := s.create(never, `"retries":2,"retry_backoff":"1ms","params":{"a":1,"b":2}`, scripted(`
		fmt.Println(state.Int("runs", 0), state.Has("failed"), state.Has("once"))
		state.Set("runs", state.Int("runs", 0)+1)
		fleet.Device("ac-0").EndsAt(time.Now().Add(time.Hour)).Send("blink", nil)
		if http.Get("`+service.URL+`").Send() == "2" {
			state.Set("failed", true)
			state.Delete("once")
			run.Fail("not yet")
		}
		state.Set("once", 1)
		fleet.Device("ac-1").Send("blink", nil)
		return params.Int("a") + params.Int("b")`))
	s.runToEnd(job, "")
	run := s.runToEnd(job, `{"b":40}`)

	s.equal("result", string(run.Result), "41")
	s.equal("log", run.Log, "1 false true\nattempt 1 failed, and the next is in 1ms: line 8: not yet\n1 false true\n")
	s.equal("runs counted", string(must(s.store.JobValue(t.Context(), job, "runs"))), "2")
	s.equal("commands", []int{len(run.Commands), len(s.commands())}, []int{2, 4})
}

func TestStoredScriptThatIsRefusedFailsWithTheSameMessageAndSendsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const source = `fleet.Device("ac-0").Send("blink", nil)
		type Account struct{ Exempt bool }
		return struct{ Account; KW int }{}`
	refusal := s.start("a").CheckScript(t.Context(), source)
	run := s.runToEnd(s.create(never, scripted(source)), "")
	s.contains(run.Error, "has an embedded field")
	s.equal("refusal", fmt.Sprint(refusal), "script: "+run.Error)
	s.equal("commands", len(s.commands()), 0)
}

func TestScriptSeesDevicesReadingsAndReplies(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("a")
	now := time.Now()
	s.ok(s.readings.AppendReadings(t.Context(), 0, []reading.Reading{{Device: 1, Time: now, ReceivedAt: now, Fields: `"temperature":31`}}))
	run := must(s.jobs.RunNow(t.Context(), operator, s.create(never, scripted(`
		sent := fleet.Device("ac-1").Send("blink", nil)
		log.Info("waiting")
		sent.Wait("1m")
		reply, third := sent.Replies()[0], fleet.Neighborhood("elm").List()[2]
		return []any{reply.Reason, third.ID,
			fleet.Device("ac-1").Latest().Float("temperature"), len(fleet.Device("ac-0").Latest())}`)), nil))

	s.await(run.ID, func(run job.Run) bool { return len(run.Commands) == 1 && run.Log != "" }) // stored while it goes
	s.reply(command.Declined, 1)
	run = s.await(run.ID, func(run job.Run) bool { return !run.Status.Open() })
	s.equal("outcome", run.Error+string(run.Result), `["because","ac-2",31,0]`)
}

func TestTestRunListsItsCommandsAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	a, j := s.start("a"), s.create(never, scripted(`state.Set("n", 1)`))
	s.runToEnd(j, "")
	run := a.TestScript(t.Context(), operator.Actor(), specOf(scripted(`
		state.Set("n", state.Int("n")+1)
		fleet.Broadcast().For("1h").Send("shed", Params{"target_c": 27})
		return state.Int("n")`)), j)

	s.equal("result", run.Error+string(run.Result), "2")
	s.equal("commands", run.Commands, []job.SentCommand{{
		Name: "shed", Params: json.RawMessage(`{"target_c":27}`), Target: fleet.Target{All: true},
		Priority: command.Normal, For: new(fleet.Duration(time.Hour)), Total: 3, Exempt: 1,
	}})
	s.equal("stored commands", len(s.commands()), 0)
	s.equal("stored state", string(must(s.store.JobValue(t.Context(), j, "n"))), "1")
}

func TestFullWorkerPoolHoldsUpNoFixedCommand(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.settings.Workers = 1
	s.start("a")
	hog := s.create(`"name":"hog","overlap":"allow","timeout":"1h"`, never, scripted(`log.Info("in"); time.Sleep(time.Hour)`))
	first := must(s.jobs.RunNow(t.Context(), operator, hog, nil))
	s.await(first.ID, func(run job.Run) bool { return run.Log != "" })
	must(s.jobs.RunNow(t.Context(), operator, hog, nil))

	s.equal("status", s.runToEnd(s.create(never, ping), "").Status, job.RunSucceeded)
	s.equal("the hog", s.runs(hog)[0].Status, job.RunRunning)
	must(s.jobs.CancelRun(t.Context(), operator, first.ID))
	s.await(first.ID, func(run job.Run) bool { return run.Status == job.RunCanceled })
}

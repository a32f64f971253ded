package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/kingfleet/kingfleet/test/testbed"
)

// program is the path of the kingfleet under test.
var program string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "kingfleet-e2e-")
	if err == nil {
		program = filepath.Join(dir, "kingfleet")
		err = build(program)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

// build compiles the program, with the race detector if the tests have it.
func build(path string, flags ...string) error {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append(flags, "-race")
	}
	args := slices.Concat([]string{"build", "-buildvcs=false", "-o", path}, flags, []string{"../../cmd/kingfleet"})
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
}

// A process is a program that runs beside a test, and is killed when the test ends.
type process struct {
	*exec.Cmd
	output transcript
	exited chan struct{}
}

func launch(t testing.TB, env []string, name string, args ...string) *process {
	t.Helper()
	p := &process{Cmd: exec.Command(name, args...), exited: make(chan struct{})}
	p.Env = append(cleanEnvironment(), env...)
	p.Stdout, p.Stderr = &p.output, &p.output
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.Wait() // callers read ProcessState
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.kill()
		if output := p.output.String(); strings.Contains(output, "DATA RACE") || strings.Contains(output, "panic") {
			t.Errorf("%s reported a race or a panic", filepath.Base(name))
		}
		if t.Failed() {
			t.Logf("%s %s:\n%s", filepath.Base(name), strings.Join(args, " "), p.output.String())
		}
	})
	return p
}

func cleanEnvironment() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "KINGFLEET_") })
	return append(env, "GORACE=atexit_sleep_ms=0")
}

func (p *process) kill() {
	_ = p.Process.Kill() // it may have exited
	<-p.exited
}

// terminate sends SIGTERM, and requires a clean exit.
func (p *process) terminate(t testing.TB) {
	t.Helper()
	must(t, p.Process.Signal(syscall.SIGTERM))
	if status := p.awaitExit(t); status != 0 {
		t.Fatalf("exit status %d after SIGTERM", status)
	}
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) awaitExit(t testing.TB) (status int) {
	t.Helper()
	testbed.Eventually(t, "the process to exit", p.hasExited)
	return p.ProcessState.ExitCode()
}

func (p *process) awaitOutput(t testing.TB, text string) {
	t.Helper()
	testbed.Eventually(t, "the output "+text, func() bool { return p.hasExited() || strings.Contains(p.output.String(), text) })
	if !strings.Contains(p.output.String(), text) {
		t.Fatalf("the process exited without printing %q", text)
	}
}

// A transcript can be read while a process writes to it.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (w *transcript) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}

func (w *transcript) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.String()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

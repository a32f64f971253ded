package script

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/kingfleet/kingfleet/test/testbed"
)

func takeSpare(t *testing.T, b *bench) *process {
	t.Helper()
	worker, err := b.takeSpare(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return worker
}

func TestAWorkerHasAnEmptyEnvironment(t *testing.T) {
	worker := takeSpare(t, newBench(t, Config{}))
	defer worker.stop()
	// Once the worker has spoken, /proc shows the program as it started.
	if _, err := worker.pipes.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	if environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", worker.cmd.Process.Pid)); err != nil || len(environment) > 0 {
		t.Errorf("got %d bytes, %v", len(environment), err)
	}
}

func TestASpareThatWasKilledIsPassedOver(t *testing.T) {
	b := newBench(t, Config{})
	dead := takeSpare(t, b)
	if err := dead.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	b.keepers.Go(func() { b.spares <- spare{process: dead} })
	for range spareWorkers + 2 {
		wantResult(t, b.run("return 1"), "1")
	}
}

// startBusyWorker starts a parent whose script never ends.
func startBusyWorker(t *testing.T) (pid int, killParent func()) {
	parent := exec.Command(os.Args[0], parentArg)
	output, err := parent.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	killParent = func() { _, _ = parent.Process.Kill(), parent.Wait() } // which reports the kill
	t.Cleanup(killParent)
	if _, err := fmt.Fscanln(bufio.NewReader(output), &pid); err != nil {
		t.Fatal(err)
	}
	return pid, killParent
}

func TestABusyWorkerDiesWithItsParent(t *testing.T) {
	pid, killParent := startBusyWorker(t)
	killParent()
	testbed.Eventually(t, "the worker to end", func() bool {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		return err != nil || strings.Contains(string(status), "zombie")
	})
}

func TestABusyWorkerStandsBackForTheServer(t *testing.T) {
	pid, _ := startBusyWorker(t)
	testbed.Eventually(t, "the worker to stand back", func() bool {
		score, _ := os.ReadFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid))
		priority, _ := syscall.Getpriority(syscall.PRIO_PROCESS, pid) // 20 less the nice value
		return string(score) == "1000\n" && priority <= 10
	})
}

package script

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/internal/testbed"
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

func TestABusyWorkerDiesWithItsParent(t *testing.T) {
	parent := exec.Command(os.Args[0], parentArg)
	output, err := parent.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	var pid int
	_, scanErr := fmt.Fscanln(bufio.NewReader(output), &pid)
	if err := parent.Process.Kill(); err != nil || scanErr != nil {
		t.Fatal(err, scanErr)
	}
	_ = parent.Wait() // reports the kill
	testbed.Eventually(t, "the worker to end", func() bool {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		return err != nil || strings.Contains(string(status), "zombie")
	})
}

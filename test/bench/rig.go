package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/test/testbed"
)

// A rig owns all that a benchmark starts.
type rig struct {
	program  string
	wrapper  []string // a command line that runs each server, if it is set
	dir      string
	cleanups []func()
}

func (r *rig) close() {
	r.reset()
	_ = os.RemoveAll(r.dir)
}

// reset stops everything, so that the next measurement has the machine to itself.
func (r *rig) reset() {
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
	r.cleanups = nil
}

func (r *rig) atReset(cleanup func()) { r.cleanups = append(r.cleanups, cleanup) }

func (r *rig) tempDir() (string, error) {
	dir, err := os.MkdirTemp(r.dir, "")
	r.atReset(func() { _ = os.RemoveAll(dir) })
	return dir, err
}

// postgres starts a server that syncs as a real one does, and returns its URL.
func (r *rig) postgres() (string, error) {
	addr, err := testbed.FindFreeAddr()
	if err != nil {
		return "", err
	}
	server, err := testbed.LaunchPostgres(addr, "--fsync=on", "--full_page_writes=on")
	if err != nil {
		return "", err
	}
	r.atReset(func() { _ = server.Close() })
	return server.URL("postgres"), nil
}

// A process is a server under measurement.
type process struct {
	*exec.Cmd
	exited chan struct{}
	log    *bytes.Buffer // to be read once it has exited
}

// start runs a command, and returns once ready reports true.
func (r *rig) start(cmd *exec.Cmd, ready func() bool) (*process, error) {
	var log bytes.Buffer
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd, make(chan struct{}), &log}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	r.atReset(p.kill)
	for giveUp := time.After(patience); !ready(); {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-p.exited:
			return nil, fmt.Errorf("%s exited as it started: %.2000s", cmd.Path, &log)
		case <-giveUp:
			return nil, fmt.Errorf("%s never became ready", cmd.Path)
		}
	}
	return p, nil
}

// failure returns an error if the process has exited.
func (p *process) failure() error {
	select {
	case <-p.exited:
		return fmt.Errorf("%v: %.2000s", p.ProcessState, p.log)
	default:
		return nil
	}
}

// until waits for a condition.
func until(ctx context.Context, what string, done func() (bool, error)) error {
	for began := time.Now(); time.Since(began) < longPatience; time.Sleep(100 * time.Millisecond) {
		if ok, err := done(); ok || err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
	return fmt.Errorf("gave up waiting for %s", what)
}

func (p *process) kill() {
	_ = p.Process.Kill()
	<-p.exited
}

// memoryKiB returns the process's resident memory, less the mapped files that
// the kernel can take back, as bbolt's are.
func (p *process) memoryKiB() (kib float64, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, line, found := strings.Cut(string(status), "RssAnon:")
	if !found {
		return 0, errors.New("the kernel reports no RssAnon")
	}
	_, err = fmt.Sscan(line, &kib)
	return kib, err
}

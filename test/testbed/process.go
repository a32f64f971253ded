package testbed

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
)

// A process is a running server.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// startProcess runs cmd, with its output in a file under cmd.Dir, and waits until ready reports true.
func startProcess(cmd *exec.Cmd, ready func() bool) (*process, error) {
	log, err := os.Create(filepath.Join(cmd.Dir, "server.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log

	p := &process{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread that forked, so keep that thread alive.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // servers are ended by signal, so the status says nothing
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}

	if !poll(func() bool { return p.hasExited() || ready() }) || p.hasExited() {
		p.stop(os.Kill)
		output, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("%s did not start:\n%s", cmd.Path, output)
	}
	return p, nil
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// stop signals the process and waits for its end. It may be called again, or on nil.
func (p *process) stop(signal os.Signal) {
	if p == nil {
		return
	}
	_ = p.cmd.Process.Signal(signal) // fails only if it has already ended
	<-p.exited
}

// daemon returns the command of a server that may be installed where only root's PATH finds it.
func daemon(dir, name string, args ...string) *exec.Cmd {
	onPath, _ := exec.LookPath(name)
	cmd := exec.Command(cmp.Or(onPath, "/usr/sbin/"+name), args...)
	cmd.Dir, cmd.SysProcAttr = dir, tiedToParent(syscall.SIGKILL)
	return cmd
}

// serve runs a server for the length of the test, and returns once it listens on addr.
func serve(t testing.TB, cmd *exec.Cmd, addr string) {
	t.Helper()
	p, err := startProcess(cmd, func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	if err != nil {
		t.Fatalf("start %s (is it installed?): %v", filepath.Base(cmd.Path), err)
	}
	t.Cleanup(func() { p.stop(os.Kill) })
}

// Package worker is the process in which one script runs. It holds no
// credentials and opens no connections: the parent acts for it.
package worker

import (
	"fmt"
	"io"
	"net/rpc/jsonrpc"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/kingfleet/kingfleet/scheduler/script/internal/api"
	"github.com/kingfleet/kingfleet/scheduler/script/internal/cursor"
	"github.com/kingfleet/kingfleet/scheduler/script/internal/wire"
)

const (
	maxStackBytes = 32 << 20

	// headStart is how long a script runs at the server's own priority, enough to send an emergency.
	headStart = 250 * time.Millisecond
)

// Serve takes one task from the parent and does it. It returns only if it
// cannot start; otherwise the parent ends the process.
func Serve() error {
	// Ctrl-C reaches the whole process group, but the parent decides when runs end.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	runtime.GOMAXPROCS(1)
	time.Local = time.UTC // whichever node runs the script
	line, err := cursor.Inherit()
	if err != nil {
		return fmt.Errorf("a script worker is started by the server, not by hand: %w", err)
	}
	parent := jsonrpc.NewClient(lifeline{os.Stdout})
	var task wire.Task
	if err := parent.Call(wire.Service+".Take", wire.Nothing{}, &task); err != nil {
		return err
	}

	debug.SetMaxStack(maxStackBytes)
	debug.SetMemoryLimit(task.MemoryLimit / 2)
	if err := limitAddressSpace(task.MemoryLimit); err != nil {
		return fmt.Errorf("limiting memory: %w", err)
	}
	if err := parent.Call(wire.Service+".Start", wire.Nothing{}, new(wire.Nothing)); err != nil {
		return err
	}
	time.AfterFunc(headStart, standBack)
	session := api.Begin(parent, line, task)
	session.Finish(interpret(task, session, line))
	return nil
}

// A lifeline is the connection to the parent. The RPC client always has a read
// waiting on it, which fails as soon as the parent is gone, however it died.
type lifeline struct{ io.WriteCloser }

func (lifeline) Read(p []byte) (int, error) {
	n, err := os.Stdin.Read(p)
	if err != nil {
		os.Exit(1)
	}
	return n, nil
}

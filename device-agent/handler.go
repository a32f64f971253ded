package agent

import (
	"context"
	"fmt"
)

// A Handler carries out a command. With a nil error the reply is succeeded,
// with one from [Decline] it is declined, and with any other, or a panic, it
// is failed. A result that is not nil goes with the reply, as JSON.
//
// Ordinary commands run one at a time. An emergency starts at once, beside
// whatever is running. ctx ends when the command is withdrawn or the agent
// stops, and for set_target and set_mode, when an emergency overwrites it.
type Handler func(ctx context.Context, cmd Command) (result any, err error)

// Timed handles commands that stay in force until their EndsAt, such as shed.
// Of those with one name, one acts at a time: an emergency first, and then the
// highest Seq.
//
// Begin and End never overlap. They should set the device's state and return,
// and may be called again after a restart. Their contexts end when a different
// command is due, or the agent stops.
type Timed struct {
	// Accept, if set, is asked when a command arrives, which may be long before
	// it starts. Its error is treated as a [Handler]'s, and keeps the command
	// from acting. It may be called for several commands at once.
	Accept func(ctx context.Context, cmd Command) error

	// Begin puts cmd in force, in place of any other. When one command follows
	// another, there is no End in between.
	Begin func(ctx context.Context, cmd Command)

	// End releases the device from cmd, the last to act. After a shed it comes
	// at a random moment within resume_within.
	End func(ctx context.Context, cmd Command)
}

type handler struct {
	run        Handler
	repeatable bool
	timed      bool
}

// Handle registers h for the commands called name. It runs at most once for
// each: if a power cut interrupts it, the reply is failed, "interrupted".
//
// Like its siblings, Handle panics if the agent has been run, if name has a
// handler, or if name is cancel or restore, which the agent handles itself.
func (a *Agent) Handle(name string, h Handler) {
	a.register(name, handler{run: h}, nil)
}

// HandleRepeatable is [Agent.Handle] for a handler that is safe to run twice.
// If a power cut interrupts it, it runs again after the restart.
func (a *Agent) HandleRepeatable(name string, h Handler) {
	a.register(name, handler{run: h, repeatable: true}, nil)
}

// HandleTimed registers t for the timed commands called name. They begin and
// end by the device's clock, with or without the server.
func (a *Agent) HandleTimed(name string, t Timed) {
	if t.Begin == nil || t.End == nil {
		panic("agent: the timed handler for " + name + " needs both Begin and End")
	}
	accept := func(ctx context.Context, cmd Command) (any, error) {
		if t.Accept == nil {
			return nil, nil
		}
		return nil, t.Accept(ctx, cmd)
	}
	a.register(name, handler{run: accept, repeatable: true, timed: true}, &timedSwitch{Timed: t})
}

func (a *Agent) register(name string, h handler, s *timedSwitch) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.ctx != nil:
		panic("agent: register the handler for " + name + " before Run")
	case name == nameCancel || name == nameRestore:
		panic("agent: " + name + " is handled by the agent itself")
	case h.run == nil:
		panic("agent: the handler for " + name + " is nil")
	case a.handlers[name].run != nil:
		panic("agent: " + name + " already has a handler")
	}
	a.handlers[name] = h
	if s != nil {
		a.switches[name] = s
	}
}

// check says why h cannot take cmd, if it cannot.
func (h handler) check(cmd Command) error {
	switch {
	case cmd.Name == nameRestore:
	case h.run == nil:
		return fmt.Errorf("unknown command %q: this device has no handler for it", cmd.Name)
	case h.timed && !cmd.timed():
		return fmt.Errorf("%s is a timed command on this device; send it with ends_at", cmd.Name)
	case !h.timed && cmd.timed():
		return fmt.Errorf("this device cannot end a %s; send it without ends_at", cmd.Name)
	}
	_, err := cmd.resumeWithin()
	return err
}

// contain returns a panic in f as an error, so that one bad command does not
// stop the device again after every restart.
func contain(f func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("handler panicked: %v", p)
		}
	}()
	return f()
}

// Package agent is the device's side of Kingfleet: the library that firmware
// embeds to take commands and send readings.
//
// It owns the connection, the journal that gives each command its effect once,
// the start and end of timed commands, and the clock. What a command means is
// left to the handlers that the firmware registers.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/device-agent/internal/clock"
	"github.com/kingfleet/kingfleet/device-agent/internal/uplink"
)

// An Agent acts for one device. Register its handlers, then call [Agent.Run].
// Its methods may be called from any goroutine, handlers included.
type Agent struct {
	config Config
	log    *slog.Logger
	link   func() (*link, error) // made at first use
	clock  clock.Clock
	outbox outbox
	work   sync.WaitGroup // calls into the firmware
	news   chan struct{}  // there may be something to send

	outboxChanged chan struct{}

	// mu comes before the locks of clock and outbox. It is held across journal
	// writes, and never across a handler or the network.
	mu       sync.Mutex
	handlers map[string]handler
	ledger   ledger
	journal  *journal
	calls    map[*entry]*call
	switches map[string]*timedSwitch // by command name
	alarm    *time.Timer
	ctx      context.Context // of Run; nil before it
	fail     context.CancelCauseFunc
}

// New returns an agent that has not yet connected. [Agent.Run] reports any
// fault in config.
func New(config Config) *Agent {
	config = config.withDefaults()
	return &Agent{
		config:   config,
		log:      config.Log,
		link:     sync.OnceValues(func() (*link, error) { return newLink(config) }),
		news:     make(chan struct{}, 1),
		handlers: map[string]handler{},
		calls:    map[*entry]*call{},
		switches: map[string]*timedSwitch{},

		outboxChanged: make(chan struct{}, 1),
	}
}

// Run keeps the device connected and runs its commands until ctx ends. It then
// waits for the handlers, whose contexts end too, and returns nil.
//
// An unreachable server or a refused login is logged and tried again. Only a
// bad [Config] or document, or a journal that cannot be read or written, is an
// error. An agent runs once.
func (a *Agent) Run(ctx context.Context) error {
	connect, err := a.transport()
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if err := a.start(ctx, fail); err != nil {
		return err
	}
	if a.config.Journal != "" {
		a.work.Go(func() { a.keepOutbox(ctx) })
	}
	if a.config.Gateway == nil {
		a.work.Go(func() { a.resumeRotation(ctx) })
	}
	uplink.Keep(ctx, a.log, func() (time.Duration, error) { return a.serve(ctx, connect) })
	return a.stop()
}

// Now returns the server's time, as nearly as the device knows it.
func (a *Agent) Now() time.Time { return a.clock.Now() }

func (a *Agent) start(ctx context.Context, fail context.CancelCauseFunc) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ctx != nil {
		return errors.New("this agent has already been run; make another with New")
	}
	journal, entries, mark, err := openJournal(a.config.Journal)
	if err != nil {
		return err
	}
	readings, err := journal.readings()
	if err != nil {
		return errors.Join(fmt.Errorf("journal %s: %w", a.config.Journal, err), journal.close())
	}
	a.ctx, a.fail, a.journal = ctx, fail, journal
	a.clock.Resume(mark)
	a.outbox.restore(readings, &a.clock)
	a.ledger.reopen(entries, func(name string) bool { return a.handlers[name].repeatable })
	a.alarm = time.AfterFunc(checkpointInterval, func() { a.update(func(time.Time) {}) })
	a.advance(a.Now())
	return nil
}

func (a *Agent) stop() error {
	// Once the lock has been held with the context ended, no call can start.
	a.mu.Lock()
	a.alarm.Stop()
	a.mu.Unlock()
	a.work.Wait()
	a.saveOutbox()

	a.mu.Lock()
	defer a.mu.Unlock()
	a.commit()
	return a.journal.close()
}

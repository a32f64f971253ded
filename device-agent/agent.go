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
	"net"
	"regexp"
	"strings"
	"sync"
	"time"
)

// Config says who a device is and where it connects.
type Config struct {
	// Server is the server's MQTT address, such as "10.0.0.5:1883".
	Server string

	// ID and Key are the device's credentials, given at enrollment.
	ID, Key string

	// Journal is the file in which commands outlast a power cut. If it is
	// empty, they are kept in memory.
	Journal string

	// Dial opens the connection; the default is plain TCP. For TLS, use the
	// DialContext method of a [crypto/tls.Dialer].
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	// OnConnect, if set, is called each time the device has logged in and
	// subscribed. Nothing is sent until it returns.
	OnConnect func()

	// Log receives connection trouble and unreadable messages. The default is
	// [slog.Default].
	Log *slog.Logger
}

var validID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$`)

func (c Config) check() error {
	if _, port, err := net.SplitHostPort(c.Server); err != nil || port == "" || strings.Contains(c.Server, "/") {
		return fmt.Errorf("server address is %q; give a host and port, such as 127.0.0.1:1883", c.Server)
	}
	if !validID.MatchString(c.ID) {
		return fmt.Errorf("device id is %q; use 1 to 128 of A-Z a-z 0-9 . _ : - and begin with a letter or digit", c.ID)
	}
	if c.Key == "" {
		return fmt.Errorf("device %s has no key; use the one that it was given at enrollment", c.ID)
	}
	return nil
}

// An Agent acts for one device. Register its handlers, then call [Agent.Run].
// Its methods may be called from any goroutine, handlers included.
type Agent struct {
	config  Config
	log     *slog.Logger
	connect transport
	clock   clock
	outbox  outbox
	work    sync.WaitGroup // calls into the firmware
	news    chan struct{}  // there may be something to send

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
	if config.Log == nil {
		config.Log = slog.Default()
	}
	if config.Dial == nil {
		config.Dial = new(net.Dialer).DialContext
	}
	return &Agent{
		config:   config,
		log:      config.Log.With("device", config.ID),
		connect:  mqttTransport(config),
		news:     make(chan struct{}, 1),
		handlers: map[string]handler{},
		calls:    map[*entry]*call{},
		switches: map[string]*timedSwitch{},
	}
}

// Run keeps the device connected and runs its commands until ctx ends. It then
// waits for the handlers, whose contexts end too, and returns nil.
//
// An unreachable server or a refused login is logged and tried again. Only a
// bad [Config] or a journal that cannot be read or written is an error. An
// agent runs once.
func (a *Agent) Run(ctx context.Context) error {
	if err := a.config.check(); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if err := a.start(ctx, fail); err != nil {
		return err
	}
	a.stayConnected(ctx)
	return a.stop()
}

// Now returns the server's time, as nearly as the device knows it.
func (a *Agent) Now() time.Time { return a.clock.at(time.Now()) }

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
	a.ctx, a.fail, a.journal = ctx, fail, journal
	a.clock.resume(mark)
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

	a.mu.Lock()
	defer a.mu.Unlock()
	a.commit()
	return a.journal.close()
}

// Package zksession keeps a ZooKeeper session going for code that can start over.
//
// A session here lasts as long as one TCP connection. When that breaks, the session is left to
// expire and the caller's work starts again on a new one. A blip, an expiry and a server whose data
// was wiped thus share one path, and the client library's own reconnecting is never relied on: it
// resolves names once, learns of expiry late, and never returns to a wiped server.
//
// The price is that a caller's ephemeral znodes from the last session may linger until it expires.
package zksession

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	defaultTimeout = 6 * time.Second
	// Pauses stay well under a session timeout, so that a caller is back before its znodes expire.
	retryPause = 250 * time.Millisecond
)

// Config says how to reach ZooKeeper.
type Config struct {
	Servers        string        // host:port,host:port, and then a chroot if wanted: /plant/east
	Auth           string        // user:password for digest authentication, or empty
	SessionTimeout time.Duration // 6 s if zero
	Logger         *slog.Logger  // slog.Default() if nil
}

// A Client opens sessions.
type Client struct {
	Timeout time.Duration
	Logger  *slog.Logger

	servers      []string
	chroot, auth string
}

var chrootPattern = regexp.MustCompile(`^(/[\w-][\w.-]*)*$`)

// New checks config. It does no I/O.
func New(config Config) (*Client, error) {
	c := &Client{
		Timeout: cmp.Or(config.SessionTimeout, defaultTimeout),
		Logger:  cmp.Or(config.Logger, slog.Default()),
		auth:    config.Auth,
	}
	servers, chroot, _ := strings.Cut(config.Servers, "/")
	if c.chroot = strings.TrimSuffix("/"+chroot, "/"); !chrootPattern.MatchString(c.chroot) {
		return nil, fmt.Errorf("ZooKeeper address %q is not understood; write host:port,host:port and then, "+
			"if wanted, a chroot such as /kingfleet", config.Servers)
	}
	for server := range strings.SplitSeq(servers, ",") {
		server = zk.FormatServers([]string{strings.TrimSpace(server)})[0] // adds the default port
		if err := CheckAddr(server); err != nil {
			return nil, fmt.Errorf("ZooKeeper server: %w", err)
		}
		c.servers = append(c.servers, server)
	}
	if c.auth != "" && !strings.Contains(c.auth, ":") {
		return nil, errors.New("ZooKeeper credentials lack a colon; write user:password")
	}
	if c.Timeout < time.Second || c.Timeout > time.Hour {
		return nil, fmt.Errorf("ZooKeeper session timeout %v is out of range; use 1s to 1h", c.Timeout)
	}
	return c, nil
}

var hostPattern = regexp.MustCompile(`^[\w.:-]{1,253}$`)

// CheckAddr returns an error unless addr is a host and a port that another machine could dial.
func CheckAddr(addr string) error {
	host, port, _ := net.SplitHostPort(addr)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || !hostPattern.MatchString(host) {
		return fmt.Errorf("%.300q is not a host and port; write it as in 10.0.0.7:8080", addr)
	}
	return nil
}

type fatalError struct{ error }

// Fatal marks an error from work as one that a new session would not mend.
func Fatal(err error) error { return fatalError{err} }

// Run calls work with one session after another, until ctx ends. It then closes the session, which
// deletes its ephemeral znodes at once, and returns nil.
//
// work's context ends with its session, and work should not return before then except to fail.
// Run gives up only on a [Fatal] error, or if ZooKeeper refuses the credentials.
func (c *Client) Run(ctx context.Context, work func(context.Context, *Session) error) error {
	reported := false // an outage is logged once
	var lastErr error // from opening
	for attempt := rand.IntN(len(c.servers)); ; attempt++ {
		server := c.servers[attempt%len(c.servers)]
		session, err := c.open(ctx, server)
		opened := time.Now()
		if err == nil && lastErr != nil {
			c.Logger.Info("ZooKeeper answers again", "server", server)
		}
		if lastErr = err; err == nil {
			err = session.run(ctx, work)
		}

		var fatal fatalError
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.As(err, &fatal):
			return fatal.error
		case errors.Is(err, zk.ErrNoAuth):
			return fmt.Errorf("ZooKeeper at %s refused access; give the user:password that its znodes were made with: %w", server, err)
		case !reported || time.Since(opened) > c.Timeout:
			c.Logger.Warn("no ZooKeeper session; trying until there is one", "server", server, "error", err)
			reported = true
		}

		select {
		case <-ctx.Done():
			return nil
		case <-time.After(retryPause/2 + rand.N(retryPause)):
		}
	}
}

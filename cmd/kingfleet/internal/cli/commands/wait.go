package commands

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

const (
	pollInterval = 200 * time.Millisecond
	clearLine    = "\r\x1b[K"
)

// await follows a command until no more is expected of it, and returns its last
// known standing. The error says how it fell short. A timeout of 0 sets none.
func await(ctx context.Context, server cli.Connection, cmd api.Command, timeout time.Duration) (api.Command, error) {
	if timeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, timeout)
		defer stop()
	}
	began := time.Now()
	cli.Notef("Accepted as %s. Ctrl-C stops the wait, not the command.", cmd.ID)

	var status statusLine
	for status.show(cmd); !settled(cmd) && !stopped(cmd); status.show(cmd) {
		latest, err := cli.Poll[api.Command](ctx, server, api.Path("/commands", cmd.ID), pollInterval)
		if err != nil {
			status.end()
			if ctx.Err() != nil {
				err = fmt.Errorf("%s had yet to answer", cli.Plural(cmd.Counts.Pending(), "device"))
			}
			return cmd, fmt.Errorf("stopped waiting: %w\nThe command stands; follow it with `kingfleet commands show %s`", err, cmd.ID)
		}
		cmd = latest
	}
	status.end()

	if stopped(cmd) {
		return cmd, fmt.Errorf("the rollout stopped: %s\nSee `kingfleet commands show %s`", cmd.Progress.Reason, cmd.ID)
	}
	if cmd.CanceledAt != nil || cmd.ReplacedBy != "" {
		return cmd, fmt.Errorf("the command was %s, and ended with %s", describeStatus(cmd), describeCounts(cmd))
	}
	counts := cmd.Counts
	if counts[command.Succeeded] == 0 || counts[command.Succeeded]+counts[command.Declined] < counts.Asked() {
		return cmd, fmt.Errorf("the command ended with %s; see `kingfleet commands show %s`", describeCounts(cmd), cmd.ID)
	}
	cli.Notef("Done in %v: %s.", time.Since(began).Round(100*time.Millisecond), describeCounts(cmd))
	return cmd, nil
}

// settled gives up on a running device at expiry, since the server never does.
func settled(c api.Command) bool {
	pending := c.Counts.Pending()
	return pending == 0 || pending == c.Counts[command.Running] && time.Now().After(c.ExpiresAt)
}

// A statusLine is rewritten in place on a terminal. Elsewhere each change is a new line.
type statusLine struct{ shown string }

func (s *statusLine) show(c api.Command) {
	line := fmt.Sprintf("%d of %d settled: %s", c.Total-c.Counts.Pending(), c.Total, describeCounts(c))
	if cli.IsTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, clearLine, line, " ")
	} else if line != s.shown {
		fmt.Fprintln(os.Stderr, line)
	}
	s.shown = line
}

func (s *statusLine) end() {
	if cli.IsTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, clearLine)
	}
}

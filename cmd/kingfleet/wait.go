package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	pollInterval    = 200 * time.Millisecond
	restartPatience = 5 * time.Minute
	clearLine       = "\r\x1b[K"
)

// await follows a command until no more is expected of it, and returns its last
// known standing. The error says how it fell short. A timeout of 0 sets none.
func await(ctx context.Context, client *api.Client, command api.Command, timeout time.Duration) (api.Command, error) {
	if timeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, timeout)
		defer stop()
	}
	began := time.Now()
	notef("Accepted as %s. Ctrl-C stops the wait, not the command.", command.ID)

	var status statusLine
	for status.show(command); !settled(command) && !stopped(command); status.show(command) {
		pause(ctx, pollInterval)
		latest, err := persist(ctx, restartPatience, func() (api.Command, error) { return client.Command(ctx, command.ID) })
		if err != nil {
			status.end()
			if ctx.Err() != nil {
				err = fmt.Errorf("%s had yet to answer", plural(command.Counts.Pending(), "device"))
			}
			return command, fmt.Errorf("stopped waiting: %w\nThe command stands; follow it with `kingfleet commands show %s`", err, command.ID)
		}
		command = latest
	}
	status.end()

	if stopped(command) {
		return command, fmt.Errorf("the rollout stopped: %s\nSee `kingfleet commands show %s`", command.Progress.Reason, command.ID)
	}
	counts := command.Counts
	if counts[fleet.Succeeded] == 0 || counts[fleet.Succeeded]+counts[fleet.Declined] < counts.Asked() {
		return command, fmt.Errorf("the command ended with %s; see `kingfleet commands show %s`", describeCounts(counts), command.ID)
	}
	notef("Done in %v: %s.", time.Since(began).Round(100*time.Millisecond), describeCounts(counts))
	return command, nil
}

// settled gives up on a running device at expiry, since the server never does.
func settled(c api.Command) bool {
	pending := c.Counts.Pending()
	return pending == 0 || pending == c.Counts[fleet.Running] && time.Now().After(c.ExpiresAt)
}

// A statusLine is rewritten in place on a terminal. Elsewhere each change is a new line.
type statusLine struct{ shown string }

func (s *statusLine) show(c api.Command) {
	line := fmt.Sprintf("%d of %d settled: %s", c.Total-c.Counts.Pending(), c.Total, describeCounts(c.Counts))
	if isTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, clearLine, line, " ")
	} else if line != s.shown {
		fmt.Fprintln(os.Stderr, line)
	}
	s.shown = line
}

func (s *statusLine) end() {
	if isTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, clearLine)
	}
}

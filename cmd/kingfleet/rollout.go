package main

import (
	"context"
	"fmt"
	"reflect"

	"github.com/alecthomas/kong"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

type rolloutFlags struct {
	Waves        []float64      `placeholder:"PERCENT" help:"Send in waves that reach these percentages, such as 1,10, and then the rest."`
	PerSecond    float64        `placeholder:"N" help:"Release at most this many devices a second."`
	WavePause    fleet.Duration `placeholder:"DURATION" help:"Wait this long between waves."`
	WaveDeadline fleet.Duration `placeholder:"DURATION" help:"Give a device this long to finish, from its release or the start; 5m by default. An online one that does not has failed."`
	MaxFailed    *float64       `placeholder:"PERCENT" help:"Stop when more than this percentage fail."`
}

func (f rolloutFlags) plan() *command.RolloutPlan {
	if reflect.ValueOf(f).IsZero() {
		return nil
	}
	return &command.RolloutPlan{Waves: f.Waves, PerSecond: f.PerSecond, Pause: f.WavePause, Deadline: f.WaveDeadline, MaxFailedPercent: f.MaxFailed}
}

// A steerCommand takes its action from its own name.
type steerCommand struct {
	ID string `arg:"" help:"The command's id."`
	clientFlags
}

func (c *steerCommand) Run(ctx context.Context, line *kong.Context) error {
	command, err := c.client().SteerRollout(ctx, c.ID, command.RolloutAction(line.Selected().Name))
	if err != nil {
		return err
	}
	return c.print(command, func(t *table) { describeCommand(t, command) })
}

// stopped reports whether failures stopped the command's rollout, and nobody has resumed it.
func stopped(c api.Command) bool { return c.Progress != nil && c.Progress.Reason != "" }

func describeRollout(t *table, c api.Command) {
	if p := c.Progress; p != nil {
		t.row("Rollout", fmt.Sprintf("%s, at wave %d of %d", p.Status, p.Wave, len(c.Rollout.Waves)))
		if p.Overdue > 0 {
			t.row("Past the deadline", plural(p.Overdue, "device"))
		}
		t.field("Stopped", p.Reason)
	}
}

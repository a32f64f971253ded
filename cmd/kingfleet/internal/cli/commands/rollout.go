package commands

import (
	"context"
	"fmt"
	"net/http"
	"reflect"

	"github.com/alecthomas/kong"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

// RolloutFlags ask for stages.
type RolloutFlags struct {
	Waves        []float64      `placeholder:"PERCENT" help:"Send in waves that reach these percentages, such as 1,10, and then the rest."`
	PerSecond    float64        `placeholder:"N" help:"Release at most this many devices a second."`
	WavePause    fleet.Duration `placeholder:"DURATION" help:"Wait this long between waves."`
	WaveDeadline fleet.Duration `placeholder:"DURATION" help:"Give a device this long to finish, from its release or the start; 5m by default. An online one that does not has failed."`
	MaxFailed    *float64       `placeholder:"PERCENT" help:"Stop when more than this percentage fail."`
}

// Plan returns nil if no flag is given.
func (f RolloutFlags) Plan() *api.RolloutPlan {
	if reflect.ValueOf(f).IsZero() {
		return nil
	}
	return &api.RolloutPlan{Waves: f.Waves, PerSecond: f.PerSecond, Pause: f.WavePause, Deadline: f.WaveDeadline, MaxFailedPercent: f.MaxFailed}
}

// A steerCommand takes its action from its own name.
type steerCommand struct {
	ID string `arg:"" help:"The command's id."`
	cli.Connection
}

func (c *steerCommand) Run(ctx context.Context, line *kong.Context) error {
	return cli.Show(ctx, c.Connection, http.MethodPost, api.Path("/commands", c.ID, line.Selected().Name), nil, Describe)
}

// stopped reports whether failures stopped the command's rollout, and nobody has resumed it.
func stopped(c api.Command) bool { return c.Progress != nil && c.Progress.Reason != "" }

func describeRollout(t *cli.Table, c api.Command) {
	if p := c.Progress; p != nil {
		t.Row("Rollout", fmt.Sprintf("%s, at wave %d of %d", p.Status, p.Wave, len(c.Rollout.Waves)))
		if p.Overdue > 0 {
			t.Row("Past the deadline", cli.Plural(p.Overdue, "device"))
		}
		t.Field("Stopped", p.Reason)
	}
}

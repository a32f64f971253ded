// Package configurations has the subcommands for the values that devices are to keep, and for the files that hold those and groups.
package configurations

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli/commands"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

const collection = "/configurations"

type Commands struct {
	Set      setCommand      `cmd:"" help:"Create a configuration, or replace its target and values."`
	Apply    ApplyCommand    `cmd:"" help:"Create and update configurations and groups from YAML files."`
	Export   exportCommand   `cmd:"" help:"Print the groups and configurations as YAML."`
	List     listCommand     `cmd:"" help:"List configurations, with their devices in sync, pending and stuck."`
	Show     showCommand     `cmd:"" help:"Show one."`
	Devices  devicesCommand  `cmd:"" help:"List its devices, and why they are not in sync."`
	Versions versionsCommand `cmd:"" help:"List its versions, newest first."`
	Restore  restoreCommand  `cmd:"" help:"Go back to a version, at once."`
	Pause    steerCommand    `cmd:"" help:"Pause its rollout."`
	Resume   steerCommand    `cmd:"" help:"Go on with a rollout that is paused, stopped or aborted."`
	Abort    steerCommand    `cmd:"" help:"Send this version to no more devices."`
	Delete   deleteCommand   `cmd:"" help:"End a configuration. Devices keep the values that they have."`
}

type nameArgument struct {
	Name string `arg:"" help:"The configuration's name."`
	cli.Connection
}

type setCommand struct {
	nameArgument
	Value    []string `required:"" sep:"none" placeholder:"KEY=VALUE" help:"One value. Repeat it for more. What reads as JSON is sent as that, and the rest as text."`
	Priority int      `help:"The higher wins, key by key."`
	DryRun   bool     `help:"Show what would change, and save nothing."`

	commands.TargetFlags  `group:"Target:"`
	commands.RolloutFlags `group:"Rollout:"`
}

func (c *setCommand) Run(ctx context.Context) (err error) {
	spec := api.ConfigurationSpec{Priority: c.Priority, Rollout: c.Plan()}
	if spec.Target, err = c.Target(); err != nil {
		return err
	}
	if spec.Values, err = commands.EncodeParams(command.Configure, c.Value); err != nil {
		return cli.Usagef("%s", strings.NewReplacer("--param", "--value", "target_c=27", "report_interval=5m").Replace(err.Error()))
	}
	if c.DryRun {
		cli.Notef("This is a dry run; nothing was changed.")
		return cli.Show(ctx, c.Connection, http.MethodPost, api.Path(collection, c.Name, "preview"), spec, describePreview)
	}
	return cli.Show(ctx, c.Connection, http.MethodPut, api.Path(collection, c.Name), spec, describe)
}

type listCommand struct{ cli.Connection }

func (c *listCommand) Run(ctx context.Context) error {
	headings := []any{"NAME", "PRIORITY", "TARGET", "IN SYNC", "PENDING", "STUCK", "ROLLOUT"}
	return cli.List(c.OutputFlag, list(ctx, c.Client()), 0, headings, func(t *cli.Table, c api.Configuration) {
		t.Row(c.Name, c.Priority, c.Target, c.Counts.InSync, c.Counts.Pending, c.Counts.Stuck, rolloutStatus(c))
	})
}

func list(ctx context.Context, client *api.Client) iter.Seq2[api.Configuration, error] {
	return api.List[api.Configuration](ctx, client, collection, nil)
}

type showCommand struct{ nameArgument }

func (c *showCommand) Run(ctx context.Context) error {
	return cli.Show(ctx, c.Connection, http.MethodGet, api.Path(collection, c.Name), nil, describe)
}

type devicesCommand struct {
	nameArgument
	Sync  string `enum:",in_sync,pending,stuck" default:"" placeholder:"STATE" help:"Only those that are in_sync, pending or stuck."`
	Limit uint   `default:"100" help:"The most to list; 0 lists all."`
}

func (c *devicesCommand) Run(ctx context.Context) error {
	filter := url.Values{}
	if c.Sync != "" {
		filter.Set("sync", c.Sync)
	}
	devices := api.List[api.ConfiguredDevice](ctx, c.Client(), api.Path(collection, c.Name, "devices"), filter)
	return cli.List(c.OutputFlag, devices, c.Limit, []any{"DEVICE", "SYNC", "NEXT TRY", "REASON"}, func(t *cli.Table, d api.ConfiguredDevice) {
		next := ""
		if !d.RetryAt.IsZero() {
			next = cli.Timestamp(d.RetryAt)
		}
		t.Row(d.Device, d.Sync, next, d.Reason)
	})
}

type versionsCommand struct{ nameArgument }

func (c *versionsCommand) Run(ctx context.Context) error {
	versions := api.List[api.ConfigurationVersion](ctx, c.Client(), api.Path(collection, c.Name, "versions"), nil)
	return cli.List(c.OutputFlag, versions, 0, []any{"VERSION", "EDITED", "BY", "PRIORITY", "TARGET", "VALUES"}, func(t *cli.Table, v api.ConfigurationVersion) {
		t.Row(v.Version, v.EditedAt, v.EditedBy.Name, v.Priority, v.Target, string(v.Values))
	})
}

type restoreCommand struct {
	nameArgument
	Version int `arg:"" help:"The version to go back to."`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	return cli.Show(ctx, c.Connection, http.MethodPost, api.Path(collection, c.Name, "versions", strconv.Itoa(c.Version), "restore"), nil, describe)
}

// A steerCommand takes its action from its own name.
type steerCommand struct{ nameArgument }

func (c *steerCommand) Run(ctx context.Context, line *kong.Context) error {
	return cli.Show(ctx, c.Connection, http.MethodPost, api.Path(collection, c.Name, line.Selected().Name), nil, describe)
}

type deleteCommand struct{ nameArgument }

func (c *deleteCommand) Run(ctx context.Context) error {
	return c.Delete(ctx, api.Path(collection, c.Name), "Deleted configuration "+c.Name+".")
}

func describe(t *cli.Table, c api.Configuration) {
	t.Row("Configuration", fmt.Sprintf("%s, version %d", c.Name, c.Version))
	t.Row("Target", c.Target)
	t.Row("Priority", c.Priority)
	t.Row("Values", string(c.Values))
	t.Row("Devices", fmt.Sprintf("%d in sync, %d pending, %d stuck", c.Counts.InSync, c.Counts.Pending, c.Counts.Stuck))
	t.Field("Rollout", rolloutStatus(c))
	t.Field("Fault", c.Fault)
	describeOverrides(t, c.Overrides)
	t.Section(len(c.Rollouts), "COMMAND", "DEVICES", "STATUS", "WAVE", "REASON")
	for _, r := range c.Rollouts {
		t.Row(r.Command, r.Total, r.Status, fmt.Sprintf("%d of %d", r.Wave, r.Waves), r.Reason)
	}
}

// rolloutStatus gives the one that most needs attention.
func rolloutStatus(c api.Configuration) string {
	if c.OnHold {
		return "on hold"
	}
	for _, status := range []command.RolloutStatus{command.RolloutStopped, command.RolloutPaused} {
		if slices.ContainsFunc(c.Rollouts, func(r api.StagedCommand) bool { return r.Status == status }) {
			return string(status)
		}
	}
	return string(c.Stage)
}

func describeOverrides(t *cli.Table, overrides []api.Override) {
	for _, o := range overrides {
		t.Row("Overridden", fmt.Sprintf("%s, by %s, on %s", strings.Join(o.Keys, ", "), o.By, cli.Plural(o.Devices, "device")))
	}
}

func describePreview(t *cli.Table, p api.ConfigurationPreview) {
	t.Row("In the target", p.Total)
	t.Row("Would change", fmt.Sprintf("%d (%d online, %d exempt), by %s", p.Changed, p.Online, p.Exempt, cli.Plural(p.Commands, "command")))
	if p.Released > 0 {
		t.Row("Left with none", p.Released)
	}
	describeOverrides(t, p.Overrides)
	t.Section(len(p.Merges), "DEVICES", "FROM", "VALUES")
	for _, m := range p.Merges {
		t.Row(m.Devices, strings.Join(m.From, ", "), string(m.Values))
	}
}

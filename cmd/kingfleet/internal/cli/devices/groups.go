package devices

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli/configurations"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

type GroupCommands struct {
	List   groupListCommand   `cmd:"" help:"List groups, and how many devices each has now."`
	Show   groupShowCommand   `cmd:"" help:"Show a group, and what uses it."`
	Save   groupSaveCommand   `cmd:"" help:"Make a group, or change it."`
	Delete groupDeleteCommand `cmd:"" help:"Delete a group that nothing uses."`

	Apply  configurations.ApplyCommand        `cmd:"" help:"Create and update groups from YAML files, and any configurations in them."`
	Export configurations.ExportGroupsCommand `cmd:"" help:"Print the groups as YAML."`
}

type groupListCommand struct{ cli.Connection }

func (c *groupListCommand) Run(ctx context.Context) error {
	groups := api.List[api.DeviceGroup](ctx, c.Client(), "/groups", nil)
	return cli.List(c.OutputFlag, groups, 0, []any{"NAME", "DEVICES", "WHERE"}, func(t *cli.Table, g api.DeviceGroup) {
		t.Row(g.Name, describeMembers(g), g.Where)
	})
}

func describeMembers(g api.DeviceGroup) string {
	if g.Devices == nil {
		return "not counted"
	}
	return strconv.Itoa(*g.Devices)
}

func describeGroup(t *cli.Table, g api.DeviceGroup) {
	t.Row("Name", g.Name)
	t.Field("Description", g.Description)
	t.Row("Where", g.Where)
	t.Row("Devices", describeMembers(g))
	t.Row("Changed", cli.Timestamp(g.UpdatedAt)+" by "+g.UpdatedBy)
	for _, use := range g.UsedBy {
		t.Row("Used by", use.Kind+" "+use.Name)
	}
}

type groupArgument struct {
	Name string `arg:"" help:"The group's name."`
	cli.Connection
}

func (a groupArgument) path() string { return api.Path("/groups", a.Name) }

type groupShowCommand struct{ groupArgument }

func (c *groupShowCommand) Run(ctx context.Context) error {
	return cli.Show(ctx, c.Connection, http.MethodGet, c.path(), nil, describeGroup)
}

type groupSaveCommand struct {
	groupArgument
	Where       *string `placeholder:"QUERY" help:"The query that picks its devices."`
	Description *string `placeholder:"TEXT" help:"What it is for."`
}

// Run keeps what no flag gives.
func (c *groupSaveCommand) Run(ctx context.Context) error {
	group, err := api.Get[api.DeviceGroup](ctx, c.Client(), c.path())
	if problem, ok := errors.AsType[*api.Problem](err); err != nil && (!ok || problem.Status != http.StatusNotFound) {
		return err
	}
	if err != nil && c.Where == nil {
		return cli.Usagef("there is no group %q yet; give its query with --where", c.Name)
	}
	fleet.Overwrite(&group.Where, c.Where)
	fleet.Overwrite(&group.Description, c.Description)
	saved, err := api.Call[api.DeviceGroup](ctx, c.Client().IfMatch(group.Versioned), http.MethodPut, c.path(), group.GroupDefinition)
	if err != nil {
		return err
	}
	return c.Print(saved, func(t *cli.Table) { describeGroup(t, saved) })
}

type groupDeleteCommand struct{ groupArgument }

func (c *groupDeleteCommand) Run(ctx context.Context) error {
	return c.Delete(ctx, c.path(), "Deleted the group "+c.Name+".")
}

package configurations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/configuration"
	"github.com/kingfleet/kingfleet/internal/fleet/etag"
	"github.com/kingfleet/kingfleet/internal/format/fleetfile"
)

// ApplyCommand serves groups too, as one file holds both.
type ApplyCommand struct {
	Files  []string `arg:"" name:"file" help:"YAML files; - reads standard input."`
	DryRun bool     `help:"Check the files and show what would change."`
	cli.Connection
}

// A planStep is what one record of a file means for the server.
type planStep struct {
	Kind    string   `json:"kind"` // group or configuration
	Name    string   `json:"name"`
	Action  string   `json:"action"` // create, update or keep
	Changes []string `json:"changes,omitempty"`
	// Devices is how many a group has, or a configuration changes, unless that rests on a group of the files.
	Devices *int `json:"devices,omitempty"`

	place  string   // file and line
	uses   []string // groups
	body   any
	stored api.Versioned
	fault  error
}

// Run checks every record before it saves the first.
func (c *ApplyCommand) Run(ctx context.Context) error {
	client := c.Client()
	plan, err := c.plan(ctx, client)
	if err != nil {
		return err
	}
	var faults []error
	changing := make(map[string]bool)
	for _, step := range plan {
		unsettled := slices.ContainsFunc(step.uses, func(group string) bool { return changing[group] })
		if step.Kind == "group" {
			changing[step.Name] = unsettled || step.Action != "keep"
		}
		if step.fault == nil && step.Action != "keep" && !unsettled {
			step.fault = step.preview(ctx, client)
		}
		if api.Transient(step.fault) {
			return step.fault
		} else if step.fault != nil {
			faults = append(faults, step.blame(step.fault))
		}
	}
	if len(faults) > 0 {
		return fmt.Errorf("nothing was changed:\n%w", errors.Join(faults...))
	}
	if c.DryRun {
		cli.Notef("This is a dry run; nothing was changed.")
	}
	for _, step := range plan {
		if c.DryRun || step.Action == "keep" {
			continue
		}
		if _, err := api.Call[struct{}](ctx, client.IfMatch(step.stored), http.MethodPut, api.Path("/"+step.Kind+"s", step.Name), step.body); err != nil {
			return fmt.Errorf("%w\nany before it were saved; apply again for the rest", step.blame(err))
		}
	}
	return cli.PrintAll(c.OutputFlag, plan, []any{"KIND", "NAME", "ACTION", "DEVICES", "CHANGES"}, func(t *cli.Table, step *planStep) {
		devices := ""
		if step.Devices != nil {
			devices = strconv.Itoa(*step.Devices)
		}
		t.Row(step.Kind, step.Name, step.Action, devices, strings.Join(step.Changes, ", "))
	})
}

// plan puts each group ahead of what uses it, and the higher priorities first, so that no device is sent a value on the way to another.
func (c *ApplyCommand) plan(ctx context.Context, client *api.Client) ([]*planStep, error) {
	groups, configurations, err := readStored(ctx, client)
	if err != nil {
		return nil, err
	}
	var groupSteps, configurationSteps []*planStep
	places := make(map[string]string)
	add := func(steps []*planStep, step *planStep, path string, line int) []*planStep {
		step.place = fmt.Sprintf("%s, line %d", path, line)
		key := step.Kind + " " + strings.ToLower(step.Name)
		if first, repeated := places[key]; repeated {
			step.fault = fmt.Errorf("it is also at %s; keep one", first)
		}
		places[key] = step.place
		return append(steps, step)
	}
	for _, path := range c.Files {
		file, err := cli.ReadFileOrStdin(path, fleetfile.Read)
		if err != nil {
			return nil, err
		}
		for _, g := range file.Groups {
			groupSteps = add(groupSteps, planGroup(g, groups), path, g.Line)
		}
		for _, c := range file.Configurations {
			configurationSteps = add(configurationSteps, planConfiguration(c, configurations), path, c.Line)
		}
	}
	slices.SortStableFunc(configurationSteps, func(a, b *planStep) int {
		return cmp.Compare(b.body.(api.ConfigurationSpec).Priority, a.body.(api.ConfigurationSpec).Priority)
	})
	return append(usedFirst(groupSteps), configurationSteps...), nil
}

func usedFirst(groups []*planStep) (ordered []*planStep) {
	for len(groups) > 0 {
		next := slices.IndexFunc(groups, func(step *planStep) bool {
			return !slices.ContainsFunc(groups, func(other *planStep) bool { return slices.Contains(step.uses, other.Name) })
		})
		if next < 0 {
			groups[0].fault = errors.New("it rests on a group that is defined by itself; break the circle")
			return append(ordered, groups...)
		}
		ordered = append(ordered, groups[next])
		groups = slices.Delete(groups, next, next+1)
	}
	return ordered
}

func planGroup(g fleetfile.Group, stored []api.DeviceGroup) *planStep {
	wanted := fleet.Group{Name: g.Name, Where: g.Where, Description: g.Description}
	step := &planStep{
		Kind: "group", Name: g.Name, Action: "create", uses: fleet.Target{Where: &g.Where}.Groups(),
		body: api.GroupDefinition{Where: g.Where, Description: g.Description}, fault: wanted.Validate(),
	}
	if i := slices.IndexFunc(stored, func(s api.DeviceGroup) bool { return s.Name == g.Name }); i >= 0 {
		step.compare(stored[i].Versioned, &fleet.Group{Where: stored[i].Where, Description: stored[i].Description}, &wanted)
	}
	return step
}

func planConfiguration(c fleetfile.Configuration, stored []api.Configuration) *planStep {
	spec, err := c.Check(time.Now())
	step := &planStep{
		Kind: "configuration", Name: c.Name, Action: "create", uses: c.Target.Groups(),
		body: api.ShowConfigurationSpec(spec), fault: cmp.Or(configuration.ValidateName(c.Name), err),
	}
	if i := slices.IndexFunc(stored, func(s api.Configuration) bool { return s.Name == c.Name }); i >= 0 {
		step.compare(stored[i].Versioned, &configuration.Version{Spec: stored[i].Model()}, &configuration.Version{Spec: spec})
	}
	return step
}

func (step *planStep) compare(version api.Versioned, stored, wanted etag.Editable) {
	step.Action, step.stored = "keep", version
	for _, change := range stored.Editable().Diff(wanted.Editable()) {
		step.Action, step.Changes = "update", append(step.Changes, change.Field)
	}
}

func (step *planStep) preview(ctx context.Context, client *api.Client) error {
	if group, ok := step.body.(api.GroupDefinition); ok {
		count, err := api.Post[api.TargetCount](ctx, client, "/targets/count", api.Target{Where: &group.Where})
		step.Devices = &count.Devices
		return err
	}
	preview, err := api.Post[api.ConfigurationPreview](ctx, client, api.Path(collection, step.Name, "preview"), step.body)
	step.Devices = &preview.Changed
	return err
}

func (step *planStep) blame(err error) error {
	return fmt.Errorf("%s: %s %q: %w", step.place, step.Kind, step.Name, err)
}

func readStored(ctx context.Context, client *api.Client) ([]api.DeviceGroup, []api.Configuration, error) {
	groups, err := api.Collect(api.List[api.DeviceGroup](ctx, client, "/groups", nil), 0)
	if err != nil {
		return nil, nil, err
	}
	configurations, err := api.Collect(list(ctx, client), 0)
	return groups, configurations, err
}

type exportCommand struct{ cli.Connection }

func (c *exportCommand) Run(ctx context.Context) error { return export(ctx, c.Connection, true) }

// ExportGroupsCommand leaves the configurations out.
type ExportGroupsCommand struct{ cli.Connection }

func (c *ExportGroupsCommand) Run(ctx context.Context) error { return export(ctx, c.Connection, false) }

func export(ctx context.Context, c cli.Connection, withConfigurations bool) error {
	groups, configurations, err := readStored(ctx, c.Client())
	if err != nil {
		return err
	}
	file := fleetfile.File{Groups: api.Each(groups, func(g api.DeviceGroup) fleetfile.Group {
		return fleetfile.Group{Name: g.Name, Where: g.Where, Description: g.Description}
	})}
	if withConfigurations {
		file.Configurations = api.Each(configurations, func(c api.Configuration) fleetfile.Configuration {
			return fleetfile.Configuration{Name: c.Name, Spec: c.Model()}
		})
	}
	if c.JSON() {
		return cli.PrintJSON(file)
	}
	return fleetfile.Write(os.Stdout, file)
}

package scheduler

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/configuration"
	"github.com/kingfleet/kingfleet/internal/service"
	"github.com/kingfleet/kingfleet/internal/service/configurations"
	"github.com/kingfleet/kingfleet/scheduler/script"
)

// scriptConfigurations is the configurations, as one script changes them: with its job's rights, and under its run's lease.
type scriptConfigurations struct {
	services *service.All
	by       access.Caller
	groups   scriptGroups
	lease    *fleet.Lease // nil in a test run, which changes nothing
}

func showConfiguration(r configurations.Report, err error) (script.ConfigurationInfo, error) {
	if err != nil {
		return script.ConfigurationInfo{}, err
	}
	return script.ConfigurationInfo{
		Name: r.Name, Version: r.Number, Priority: r.Priority, Values: r.Values,
		InSync: r.Standings.Count(configuration.InSync), Pending: r.Standings.Count(configuration.Pending), Stuck: r.Standings.Count(configuration.Stuck),
	}, nil
}

func (c scriptConfigurations) Preview(ctx context.Context, name string, spec configuration.Spec) (int, error) {
	if err := c.groups.check(spec.Target); err != nil {
		return 0, err
	}
	preview, err := c.services.Configurations.Preview(ctx, c.by, configurations.Order{Name: name, Spec: spec})
	return preview.Changed, err
}

func (c scriptConfigurations) Save(ctx context.Context, name string, spec configuration.Spec) (script.ConfigurationInfo, error) {
	if err := c.groups.check(spec.Target); err != nil {
		return script.ConfigurationInfo{}, err
	}
	return showConfiguration(c.services.Configurations.Save(ctx, c.by, configurations.Order{Name: name, Spec: spec, Lease: c.lease}))
}

func (c scriptConfigurations) Delete(ctx context.Context, name string) error {
	return c.services.Configurations.Delete(ctx, c.by, name, c.lease)
}

func (c scriptConfigurations) Configuration(ctx context.Context, name string) (script.ConfigurationInfo, error) {
	return showConfiguration(c.services.Configurations.Configuration(ctx, c.by, name))
}

func (c scriptConfigurations) All(ctx context.Context) ([]script.ConfigurationInfo, error) {
	reports, err := c.services.Configurations.List(ctx, c.by, "", configuration.MaxCount)
	all := make([]script.ConfigurationInfo, len(reports))
	for i, report := range reports {
		all[i], _ = showConfiguration(report, nil)
	}
	return all, err
}

func (c scriptConfigurations) Desired(ctx context.Context, id string) (script.Desired, error) {
	device, err := c.services.Devices.Device(ctx, c.by, id)
	if err != nil {
		return script.Desired{}, err
	}
	standings, err := c.services.Configurations.Standings(ctx, c.by, device.Number)
	if err != nil {
		return script.Desired{}, err
	}
	return script.Desired{Values: standings[0].Desired, Sync: string(standings[0].Sync), Reason: standings[0].Reason}, nil
}

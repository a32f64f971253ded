package script

import (
	"context"
	"errors"
	"fmt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/configuration"
	"github.com/kingfleet/kingfleet/scheduler/script/internal/wire"
)

type (
	// ConfigurationInfo is what a script may know of a configuration.
	ConfigurationInfo = wire.Configuration
	// Desired is what a script may know of the values that a device is to have.
	Desired = wire.Desired
)

// Configurations are the fleet's, as one run may see and change them. A test run never calls Save or Delete.
type Configurations interface {
	// Preview checks a spec as Save would, and returns how many devices would get other values.
	Preview(ctx context.Context, name string, spec configuration.Spec) (changed int, err error)
	Save(ctx context.Context, name string, spec configuration.Spec) (ConfigurationInfo, error)
	Delete(ctx context.Context, name string) error
	Configuration(ctx context.Context, name string) (ConfigurationInfo, error)
	All(ctx context.Context) ([]ConfigurationInfo, error)
	Desired(ctx context.Context, device string) (Desired, error)
}

func (h *host) SaveConfiguration(order wire.ConfigurationOrder, shown *ConfigurationInfo) (err error) {
	if err := h.countSend(); err != nil {
		return err
	}
	if h.req.Test {
		*shown = ConfigurationInfo{Name: order.Name, Priority: order.Priority, Values: order.Values}
		if shown.Pending, err = h.req.Configurations.Preview(h.ctx, order.Name, order.Spec); err == nil {
			h.log.write(fmt.Appendf(nil, "test run: would have saved configuration %s, which changes %d devices\n", order.Name, shown.Pending))
		}
		return err
	}
	if *shown, err = h.req.Configurations.Save(h.ctx, order.Name, order.Spec); err == nil {
		h.log.write(fmt.Appendf(nil, "configuration %s is at version %d\n", shown.Name, shown.Version))
	}
	return err
}

// DeleteConfiguration takes one that is gone as deleted, so that a retry of the run succeeds.
func (h *host) DeleteConfiguration(name string, _ *wire.Nothing) error {
	done := "test run: would have deleted"
	if !h.req.Test {
		done = "deleted"
		if err := h.req.Configurations.Delete(h.ctx, name); err != nil && !errors.Is(err, fleet.ErrNotFound) {
			return err
		}
	}
	h.log.write(fmt.Appendf(nil, "%s configuration %s\n", done, name))
	return nil
}

func (h *host) Configuration(name string, shown *ConfigurationInfo) (err error) {
	*shown, err = h.req.Configurations.Configuration(h.ctx, name)
	return err
}

func (h *host) Configurations(_ wire.Nothing, shown *[]ConfigurationInfo) (err error) {
	*shown, err = h.req.Configurations.All(h.ctx)
	return err
}

func (h *host) Desired(device string, shown *Desired) (err error) {
	*shown, err = h.req.Configurations.Desired(h.ctx, device)
	return err
}

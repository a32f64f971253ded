package control

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// Gateway returns an enrolled gateway, as of the call.
func (c *Control) Gateway(ctx context.Context, id string) (*device.Device, error) {
	if _, err := c.registry.Sync(ctx); err != nil {
		return nil, err
	}
	return c.gateway(id)
}

func (c *Control) gateway(id string) (*device.Device, error) {
	if gateway := c.registry.Identity(id); gateway != nil && gateway.IsGateway {
		return gateway, nil
	}
	return nil, fleet.NotFoundf("there is no gateway %.128q; check its id, or enroll it first", id)
}

// EnrollGateway adds a gateway, and returns it with its key, which is made if none is given.
func (c *Control) EnrollGateway(ctx context.Context, id, key string) (device.Device, string, error) {
	return c.enroll(ctx, device.Enrollment{ID: id, Key: key}, true)
}

// RevokeGateway ends a gateway's key, its tokens and its connection.
func (c *Control) RevokeGateway(ctx context.Context, id string) (device.Device, error) {
	return c.amend(ctx, c.gateway, id, setKey(fleet.KeyHash{}))
}

// ReplaceGatewayKey gives a gateway a new key in place of one that is lost or revoked.
func (c *Control) ReplaceGatewayKey(ctx context.Context, id string) (gateway device.Device, key string, err error) {
	key = fleet.NewKey()
	gateway, err = c.amend(ctx, c.gateway, id, setKey(fleet.HashKey(key)))
	return gateway, key, err
}

// DeleteGateway removes a gateway that has no devices.
func (c *Control) DeleteGateway(ctx context.Context, id string) error {
	_, err := c.change(ctx, c.gateway, id, func(gateway *device.Device) error {
		if count := c.registry.Behind(id).GetCardinality(); count > 0 {
			return fleet.Conflictf("gateway %q still has devices (%d); give them another gateway, or none, first", id, count)
		}
		gateway.Delete(time.Now())
		return nil
	})
	return err
}

// checkGateway refuses an assignment to a gateway that does not exist.
func (c *Control) checkGateway(profile device.Profile) error {
	if profile.Gateway == "" {
		return nil
	}
	if _, err := c.gateway(profile.Gateway); err != nil {
		return fleet.Invalidf("%v", err)
	}
	return nil
}

// checkFree refuses an id that a device or a gateway has.
func (c *Control) checkFree(id string) error {
	switch holder := c.registry.Identity(id); {
	case holder == nil:
		return nil
	case holder.IsGateway:
		return fleet.Conflictf("%q is already the id of a gateway; choose another", id)
	}
	return fleet.Conflictf("device %q is already enrolled; edit it, or choose another id", id)
}

package api

import "github.com/kingfleet/kingfleet/scheduler/script/internal/wire"

// Count returns how many devices the audience has.
func (a Audience) Count() int { return call[int]("CountDevices", a.request.Target) }

// List returns the audience's devices.
func (a Audience) List() []wire.Device { return call[[]wire.Device]("Devices", a.request.Target) }

// Info returns the audience's one device.
func (a Audience) Info() wire.Device {
	devices := a.List()
	if len(devices) != 1 {
		fail("Info needs one device, and %s matches %d; check the target, or use List", a.request.Target, len(devices))
	}
	return devices[0]
}

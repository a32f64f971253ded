package api

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	shown "github.com/kingfleet/kingfleet/scheduler/script/internal/fleet"
	"github.com/kingfleet/kingfleet/scheduler/script/internal/wire"
)

func fleetPackage() map[string]any {
	var nobody Audience
	return map[string]any{
		"Device":       nobody.Device,
		"Devices":      nobody.Devices,
		"HousingUnit":  nobody.HousingUnit,
		"Neighborhood": nobody.Neighborhood,
		"Feeder":       nobody.Feeder,
		"Tag":          nobody.Tag,
		"Where":        nobody.Where,
		"Group":        nobody.Group,
		"Broadcast":    func() Audience { return Audience{command.Request{Target: fleet.Target{All: true}}} },
		"Event":        findEvent,
		"OpenEvents":   openEvents,

		"Configuration":     findConfiguration,
		"Configurations":    allConfigurations,
		"ConfigurationInfo": (*Configuration)(nil),

		"Audience":   (*Audience)(nil),
		"Sent":       (*Sent)(nil),
		"Counts":     (*Counts)(nil),
		"Reply":      (*Reply)(nil),
		"DeviceInfo": (*wire.Device)(nil),
		"EventInfo":  (*Event)(nil),
		"Rollup":     (*shown.Rollup)(nil),
	}
}

// An Audience is some devices, and the options of a command for them. Each
// method that narrows it or sets an option returns a changed copy.
type Audience struct{ request command.Request }

// once refuses to replace a part of the target: whoever writes two tags means
// both, and the second alone would reach more devices.
func once(given bool, method string) {
	if given {
		fail("%s is given twice; a target takes it once", method)
	}
}

func narrow(field **string, method, name string) {
	once(*field != nil, method)
	*field = &name
}

func (a Audience) Device(id string) Audience {
	narrow(&a.request.Target.Device, "Device", id)
	return a
}

func (a Audience) Devices(ids ...string) Audience {
	once(a.request.Target.Devices != nil, "Devices")
	a.request.Target.Devices = append([]string{}, ids...) // not nil, so that an empty list is refused
	return a
}

func (a Audience) HousingUnit(id string) Audience {
	narrow(&a.request.Target.HousingUnit, "HousingUnit", id)
	return a
}

func (a Audience) Neighborhood(id string) Audience {
	narrow(&a.request.Target.Neighborhood, "Neighborhood", id)
	return a
}

func (a Audience) Feeder(id string) Audience {
	narrow(&a.request.Target.Feeder, "Feeder", id)
	return a
}

func (a Audience) Tag(tag string) Audience {
	narrow(&a.request.Target.Tag, "Tag", tag)
	return a
}

func (a Audience) Where(query string) Audience {
	narrow(&a.request.Target.Where, "Where", query)
	return a
}

func (a Audience) Group(name string) Audience {
	narrow(&a.request.Target.Group, "Group", name)
	return a
}

// Except leaves out the devices of another audience.
func (a Audience) Except(other Audience) Audience {
	once(a.request.Target.Except != nil, "Except")
	a.request.Target.Except = &other.request.Target
	return a
}

func (a Audience) Emergency() Audience {
	a.request.Priority = command.Emergency
	return a
}

func (a Audience) For(length string) Audience {
	a.request.For = new(fleet.Duration(duration(length)))
	return a
}

func (a Audience) TTL(length string) Audience {
	a.request.TTL = new(fleet.Duration(duration(length)))
	return a
}

// set refuses the zero time, which would read as no time: a command meant for
// later would act now, and one meant to end would not.
func set(t time.Time) time.Time {
	if t.IsZero() {
		fail("the call was given the zero time; check the error from parsing it")
	}
	return t
}

func (a Audience) StartsAt(t time.Time) Audience {
	a.request.StartsAt = set(t)
	return a
}

func (a Audience) EndsAt(t time.Time) Audience {
	a.request.EndsAt = set(t)
	return a
}

func (a Audience) ReplaceKey(key string) Audience {
	a.request.ReplaceKey = key
	return a
}

// Rollout takes the fields of the API's rollout.
func (a Audience) Rollout(plan Params) Audience {
	decoder := json.NewDecoder(bytes.NewReader(encode(plan)))
	decoder.DisallowUnknownFields()
	a.request.Rollout = new(command.RolloutPlan)
	if err := decoder.Decode(a.request.Rollout); err != nil {
		fail("Rollout takes waves, per_second, pause, deadline and max_failed_percent: %v", err)
	}
	return a
}

// Send sends a command. It returns once the command is stored.
func (a Audience) Send(name string, params Params) Sent {
	a.request.Name = name
	if len(params) > 0 {
		a.request.Params = encode(params)
	}
	sent := call[wire.Sent]("Send", a.request)
	return Sent{ID: sent.ID, Total: sent.Counts.Total(), Counts: countsOf(sent.Counts)}
}

package api

import (
	"encoding/json"
	"reflect"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/configuration"
	"github.com/kingfleet/kingfleet/scheduler/script/internal/wire"
)

// A Configuration is a named set of values, as it was when the script got it.
type Configuration struct {
	Name     string `json:"name"`
	Version  int    `json:"version"`
	Priority int    `json:"priority"`
	Values   Params `json:"values"`
	InSync   int    `json:"in_sync"`
	Pending  int    `json:"pending"`
	Stuck    int    `json:"stuck"`
}

// Desired is what a device is to have, and whether it does.
type Desired struct {
	Values Params `json:"values"`
	Sync   string `json:"sync"`
	Reason string `json:"reason,omitempty"`
}

// ask is call for an answer with Params in it, whose numbers must stay exact.
func ask[Reply any](method string, args any) Reply {
	return decode[Reply](call[json.RawMessage](method, args))
}

// Configure has the audience keep some values for as long as the named configuration exists.
func (a Audience) Configure(name string, priority int, values Params) Configuration {
	r := a.request
	if !reflect.DeepEqual(r, command.Request{Target: r.Target, Rollout: r.Rollout}) {
		fail("a configuration takes a target and Rollout, and no other option; leave the rest out")
	}
	spec := configuration.Spec{Target: r.Target, Priority: priority, Values: encode(values), Rollout: r.Rollout}
	return ask[Configuration]("SaveConfiguration", wire.ConfigurationOrder{Name: name, Spec: spec})
}

// Desired returns that of the audience's one device.
func (a Audience) Desired() Desired { return ask[Desired]("Desired", a.Info().ID) }

func findConfiguration(name string) Configuration { return ask[Configuration]("Configuration", name) }

func allConfigurations() []Configuration {
	return ask[[]Configuration]("Configurations", wire.Nothing{})
}

// Delete ends the configuration. Its devices keep the values that they have.
func (c Configuration) Delete() { call[wire.Nothing]("DeleteConfiguration", c.Name) }

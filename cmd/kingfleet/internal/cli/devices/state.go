package devices

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
)

type stateCommand struct{ deviceArgument }

func (c *stateCommand) Run(ctx context.Context) error {
	state, err := api.Get[api.DeviceState](ctx, c.Client(), c.path()+"/state")
	if err != nil {
		return err
	}
	return c.Print(state, func(t *cli.Table) { describeState(t, state) })
}

func describeState(t *cli.Table, state api.DeviceState) {
	if state.LastSeen.IsZero() {
		t.Row("Last seen", neverConnected)
	} else {
		t.Row("Last seen", state.LastSeen)
	}
	if state.Incomplete {
		t.Row("Incomplete", "some of its readings have yet to be read")
	}
	t.Section(len(state.Reported), "FIELD", "VALUE", "REPORTED")
	for _, name := range slices.Sorted(maps.Keys(state.Reported)) {
		field := state.Reported[name]
		value := string(field.Value)
		if field.Implausible {
			value += " (implausible)"
		}
		t.Row(name, value, field.Time)
	}
	t.Section(len(state.Dropped), "NOT KEPT", "REASON")
	for _, dropped := range state.Dropped {
		t.Row(dropped.Field, strings.ReplaceAll(dropped.Reason, "_", " "))
	}
}

const neverConnected = "never connected"

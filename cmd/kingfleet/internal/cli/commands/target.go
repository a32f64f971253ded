package commands

import (
	"cmp"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
)

// TargetFlags are slices because kong lets a repeated flag silently overwrite the first.
type TargetFlags struct {
	Device       []string `sep:"none" placeholder:"ID" help:"One device. Repeat it for a list."`
	HousingUnit  []string `sep:"none" placeholder:"ID" help:"The devices of a housing unit."`
	Neighborhood []string `sep:"none" placeholder:"ID" help:"The devices of a neighborhood."`
	Feeder       []string `sep:"none" placeholder:"ID" help:"The devices on a feeder."`
	Tag          []string `sep:"none" placeholder:"TAG" help:"The devices with a tag."`
	All          bool     `help:"The whole fleet."`
	SelectionFlags
}

func (f TargetFlags) Target() (api.Target, error) {
	selection, fault := f.Selection()
	only := func(flag string, values []string) *string {
		switch {
		case len(values) == 0:
			return nil
		case len(values) > 1:
			fault = cmp.Or(fault, cli.Usagef("%s is given %d times; send one command for each", flag, len(values)))
		case values[0] == "":
			fault = cmp.Or(fault, cli.Usagef("%s is empty; give a name, and check for an unset shell variable", flag))
		}
		return &values[0]
	}
	target := api.Target{
		HousingUnit:  only("--housing-unit", f.HousingUnit),
		Neighborhood: only("--neighborhood", f.Neighborhood),
		Feeder:       only("--feeder", f.Feeder),
		Tag:          only("--tag", f.Tag),
		All:          f.All,
	}
	if len(f.Device) > 1 {
		target.Devices = f.Device
	} else {
		target.Device = only("--device", f.Device)
	}
	if fault == nil && target.Model().Validate() != nil && selection.Where+selection.Group == "" {
		fault = cli.Usagef("the command has no target; give --device, --housing-unit, --neighborhood, --feeder, --tag, --group, --where or --all")
	}
	narrowed, err := selection.Narrow(target.Model())
	narrowed.All = f.All
	return api.ShowTarget(narrowed), cmp.Or(fault, err)
}

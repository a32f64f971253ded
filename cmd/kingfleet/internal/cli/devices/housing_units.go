package devices

import (
	"context"
	"net/http"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
)

type HousingUnitCommands struct {
	Show         housingUnitsShowCommand   `cmd:"" help:"Show a housing unit's exemption and devices."`
	Exempt       housingUnitsExemptCommand `cmd:"" help:"Exempt a housing unit: its devices, and any that is added later."`
	EndExemption housingUnitsExemptCommand `cmd:"" help:"End a housing unit's exemption."`
}

type housingUnitArgument struct {
	ID string `arg:"" help:"The housing unit's id."`
	cli.Connection
}

func describeHousingUnit(t *cli.Table, unit api.HousingUnit) {
	t.Row("ID", unit.ID)
	t.Row("Exempt", yesOrNo(unit.Exempt))
	t.Field("Devices", strings.Join(unit.Devices, ", "))
}

type housingUnitsShowCommand struct{ housingUnitArgument }

func (c *housingUnitsShowCommand) Run(ctx context.Context) error {
	return cli.Show(ctx, c.Connection, http.MethodGet, api.Path("/housing-units", c.ID), nil, describeHousingUnit)
}

type housingUnitsExemptCommand struct{ housingUnitArgument }

func (c *housingUnitsExemptCommand) Run(ctx context.Context, line *kong.Context) error {
	edit := api.HousingUnitEdit{Exempt: line.Selected().Name == "exempt"}
	return cli.Show(ctx, c.Connection, http.MethodPatch, api.Path("/housing-units", c.ID), edit, describeHousingUnit)
}

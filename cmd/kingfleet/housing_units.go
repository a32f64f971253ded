package main

import (
	"context"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/kingfleet/kingfleet/internal/api"
)

type housingUnitsCommands struct {
	Show         housingUnitsShowCommand   `cmd:"" help:"Show a housing unit's exemption and devices."`
	Exempt       housingUnitsExemptCommand `cmd:"" help:"Exempt a housing unit: its devices, and any that is added later."`
	EndExemption housingUnitsExemptCommand `cmd:"" help:"End a housing unit's exemption."`
}

type housingUnitArgument struct {
	ID string `arg:"" help:"The housing unit's id."`
	clientFlags
}

func (f outputFlag) printHousingUnit(unit api.HousingUnit) error {
	return f.print(unit, func(t *table) {
		t.row("ID", unit.ID)
		t.row("Exempt", yesOrNo(unit.Exempt))
		t.field("Devices", strings.Join(unit.Devices, ", "))
	})
}

func yesOrNo(value bool) string {
	if value {
		return "yes"
	}
	return "no"
}

type housingUnitsShowCommand struct{ housingUnitArgument }

func (c *housingUnitsShowCommand) Run(ctx context.Context) error {
	unit, err := c.client().HousingUnit(ctx, c.ID)
	if err != nil {
		return err
	}
	return c.printHousingUnit(unit)
}

type housingUnitsExemptCommand struct{ housingUnitArgument }

func (c *housingUnitsExemptCommand) Run(ctx context.Context, line *kong.Context) error {
	unit, err := c.client().EditHousingUnit(ctx, c.ID, api.HousingUnitEdit{Exempt: line.Selected().Name == "exempt"})
	if err != nil {
		return err
	}
	return c.printHousingUnit(unit)
}

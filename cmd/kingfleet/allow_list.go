package main

import (
	"context"
	"fmt"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

type allowListCommands struct {
	Import allowListImportCommand `cmd:"" help:"Add and update entries from a file."`
	List   allowListListCommand   `cmd:"" help:"List entries, in the order of their ids."`
	Remove allowListRemoveCommand `cmd:"" help:"Remove an entry. A device that has claimed it stays enrolled."`
}

type allowListImportCommand struct {
	File string `arg:"" help:"A CSV, TSV or XLSX file with the columns id and secret."`
	importFlags
	clientFlags
}

func (c *allowListImportCommand) Run(ctx context.Context) error {
	file, err := c.read(c.File)
	if err != nil {
		return err
	}
	result, err := c.client().ImportAllowList(ctx, file)
	if err != nil {
		return err
	}
	for _, note := range result.Notes {
		notef("%s", note)
	}
	verb := "Allowed"
	if result.DryRun {
		verb = "Dry run; would allow"
	}
	return c.print(result, func(t *table) {
		t.row(fmt.Sprintf("%s %s: %d new, %d changed, %d unchanged, %d already claimed.", verb,
			plural(result.Added+result.Updated+result.Unchanged+result.Claimed, "device"), result.Added, result.Updated, result.Unchanged, result.Claimed))
	})
}

type allowListListCommand struct {
	Limit uint `help:"The most to list; all by default."`
	clientFlags
}

func (c *allowListListCommand) Run(ctx context.Context) error {
	entries, err := firstOf(c.client().AllowList(ctx), c.Limit)
	if err != nil {
		return err
	}
	return c.print(listing[api.AllowEntry]{entries}, func(t *table) {
		t.row("ID", "HOUSING UNIT", "ADDED", "CLAIMED")
		for _, entry := range entries {
			profile, _ := entry.Apply(device.Profile{})
			claimed := "not yet"
			if !entry.ClaimedAt.IsZero() {
				claimed = timestamp(entry.ClaimedAt)
			}
			t.row(entry.ID, profile.HousingUnit, entry.AddedAt, claimed)
		}
	})
}

type allowListRemoveCommand struct{ deviceArgument }

func (c *allowListRemoveCommand) Run(ctx context.Context) error {
	if err := c.client().Disallow(ctx, c.ID); err != nil {
		return err
	}
	notef("Removed %s from the allow list.", c.ID)
	return nil
}

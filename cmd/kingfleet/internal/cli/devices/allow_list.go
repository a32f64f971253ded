package devices

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
)

type AllowListCommands struct {
	Import allowListImportCommand `cmd:"" help:"Add and update entries from a file."`
	List   allowListListCommand   `cmd:"" help:"List entries, in the order of their ids."`
	Reopen allowListReopenCommand `cmd:"" help:"Let a device that was reset claim its entry again."`
	Remove allowListRemoveCommand `cmd:"" help:"Remove an entry. A device that has claimed it stays enrolled."`
}

type allowListImportCommand struct {
	File string `arg:"" help:"A CSV, TSV or XLSX file with the columns id and secret."`
	importFlags
	cli.Connection
}

func (c *allowListImportCommand) Run(ctx context.Context) error {
	file, err := c.read(c.File)
	if err != nil {
		return err
	}
	result, err := api.Upload[api.AllowResult](ctx, c.Client(), "/allow-list/import", file)
	if err != nil {
		return err
	}
	for _, note := range result.Notes {
		cli.Notef("%s", note)
	}
	verb := "Allowed"
	if result.DryRun {
		verb = "Dry run; would allow"
	}
	return c.Print(result, func(t *cli.Table) {
		t.Row(fmt.Sprintf("%s %s: %d new, %d changed, %d unchanged, %d already claimed.", verb,
			cli.Plural(result.Added+result.Updated+result.Unchanged+result.Claimed, "device"), result.Added, result.Updated, result.Unchanged, result.Claimed))
	})
}

type allowListListCommand struct {
	Limit uint `help:"The most to list; all by default."`
	cli.Connection
}

func (c *allowListListCommand) Run(ctx context.Context) error {
	entries := api.List[api.AllowEntry](ctx, c.Client(), "/allow-list", nil)
	return cli.List(c.OutputFlag, entries, c.Limit, []any{"ID", "HOUSING UNIT", "ADDED", "CLAIMED"}, func(t *cli.Table, entry api.AllowEntry) {
		claimed := "not yet"
		if entry.Reopened {
			claimed = "reopened"
		} else if !entry.ClaimedAt.IsZero() {
			claimed = cli.Timestamp(entry.ClaimedAt)
		}
		t.Row(entry.ID, *cmp.Or(entry.HousingUnit, new("")), entry.AddedAt, claimed)
	})
}

type allowListReopenCommand struct{ deviceArgument }

func (c *allowListReopenCommand) Run(ctx context.Context) error {
	return cli.Show(ctx, c.Connection, http.MethodPost, api.Path("/allow-list", c.ID, "reopen"), nil, func(t *cli.Table, entry api.AllowEntry) {
		if entry.Reopened {
			t.Row(entry.ID + " may claim its entry again, once.")
		} else {
			t.Row(entry.ID + " has not claimed its entry yet, so it is open already.")
		}
	})
}

type allowListRemoveCommand struct{ deviceArgument }

func (c *allowListRemoveCommand) Run(ctx context.Context) error {
	return c.Delete(ctx, api.Path("/allow-list", c.ID), "Removed "+c.ID+" from the allow list.")
}

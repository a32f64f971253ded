package main

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

type auditCommand struct {
	User  string `placeholder:"NAME" help:"Only this user's entries."`
	Limit uint   `default:"100" help:"The most to list; 0 for all."`
	Undo  uint64 `placeholder:"SEQ" help:"Print the file that undoes the import with this entry."`
	clientFlags
}

func (c *auditCommand) Run(ctx context.Context) error {
	if c.Undo != 0 {
		return c.printUndoFile(ctx)
	}
	entries, err := firstOf(c.client().Audit(ctx, c.User), c.Limit)
	if err != nil {
		return err
	}
	return c.print(listing[access.AuditEntry]{entries}, func(t *table) {
		t.row("SEQ", "TIME", "USER", "TOKEN", "FROM", "REQUEST", "DETAILS")
		for _, e := range entries {
			t.row(e.Seq, e.At, e.User, e.Token, e.Address, e.Request, describeDetails(e.Details))
		}
	})
}

func (c *auditCommand) printUndoFile(ctx context.Context) error {
	file, err := c.client().UndoFile(ctx, c.Undo)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(os.Stdout, file)
	return err
}

// maxDetailShown keeps an import's changes from filling the screen. --output json has them whole.
const maxDetailShown = 1024

func describeDetails(details map[string]json.RawMessage) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(details)) {
		pairs = append(pairs, name+"="+fleet.Printable(string(details[name]), maxDetailShown))
	}
	return strings.Join(pairs, " ")
}

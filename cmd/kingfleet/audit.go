package main

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

type auditCommand struct {
	User  string `placeholder:"NAME" help:"Only this user's entries."`
	Limit uint   `default:"100" help:"The most to list; 0 for all."`
	clientFlags
}

func (c *auditCommand) Run(ctx context.Context) error {
	entries, err := firstOf(c.client().Audit(ctx, c.User), c.Limit)
	if err != nil {
		return err
	}
	return c.print(listing[fleet.AuditEntry]{entries}, func(t *table) {
		t.row("TIME", "USER", "TOKEN", "FROM", "REQUEST", "DETAILS")
		for _, e := range entries {
			t.row(e.At, e.User, e.Token, e.Address, e.Request, describeDetails(e.Details))
		}
	})
}

func describeDetails(details map[string]json.RawMessage) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(details)) {
		pairs = append(pairs, name+"="+string(details[name]))
	}
	return strings.Join(pairs, " ")
}

package people

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

type AuditCommand struct {
	User   string `placeholder:"NAME" help:"Only this user's entries."`
	Search string `placeholder:"TEXT" help:"Only entries with this in the name of a user, a token or what was changed."`
	Limit  uint   `default:"100" help:"The most to list; 0 for all."`
	Undo   uint64 `placeholder:"SEQ" help:"Print the file that undoes the import with this entry."`
	cli.Connection
}

func (c *AuditCommand) Run(ctx context.Context) error {
	if c.Undo != 0 {
		return c.printUndoFile(ctx)
	}
	entries := api.List[api.AuditEntry](ctx, c.Client(), "/audit", url.Values{"user": {c.User}, "search": {c.Search}})
	return cli.List(c.OutputFlag, entries, c.Limit, []any{"SEQ", "TIME", "USER", "TOKEN", "FROM", "REQUEST", "DETAILS"}, func(t *cli.Table, e api.AuditEntry) {
		t.Row(e.Seq, e.At, e.User, e.Token, e.Address, e.Request, describeDetails(e.Details))
	})
}

func (c *AuditCommand) printUndoFile(ctx context.Context) error {
	file, err := c.Client().Download(ctx, fmt.Sprintf("/audit/%d/undo.csv", c.Undo))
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

package commands

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
)

type emergenciesCommand struct{ cli.Connection }

func (c *emergenciesCommand) Run(ctx context.Context) error {
	emergencies, err := api.Get[api.Emergencies](ctx, c.Client(), "/emergencies/summary")
	if err != nil {
		return err
	}
	if emergencies.More {
		cli.Notef("There are more; see `kingfleet commands list --in-force`.")
	}
	headings := []any{"COMMAND", "SENT BY", "PHASE", "FROM", "UNTIL", "HOLDS", "LET GO", "RETURNING"}
	return cli.PrintAll(c.OutputFlag, emergencies.Items, headings, func(t *cli.Table, e api.Emergency) {
		from, until := "", ""
		if e.StartsAt != nil {
			from, until = cli.Timestamp(*e.StartsAt), cli.Timestamp(*e.EndsAt)
		}
		t.Row(e.Command.ID, sender(e.Command.SentBy), words(e.Phase), from, until, describeShare(e.Holding), describeShare(e.LetGo), describeReturn(e.Return))
	})
}

func describeShare(s api.Share) string {
	if len(s.Neighborhoods) == 0 {
		return strconv.Itoa(s.Devices)
	}
	return fmt.Sprintf("%d in %s", s.Devices, strings.Join(s.Neighborhoods, ", "))
}

package store

import (
	"context"
	"iter"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// commandsAtOnce bounds one read. A command with its ledger may take a megabyte.
const commandsAtOnce = 128

// EachCommand yields all that a query selects, newest first, or an error as its last.
// The query's Limit only says how many the caller expects to want.
func EachCommand(ctx context.Context, history CommandHistory, query CommandQuery) iter.Seq2[*command.Record, error] {
	return func(yield func(*command.Record, error) bool) {
		if query.Limit == 0 || query.Limit > commandsAtOnce {
			query.Limit = commandsAtOnce
		}
		for ; ; query.Limit = commandsAtOnce {
			records, err := history.ListCommands(ctx, query)
			if err == nil {
				err = ctx.Err()
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, record := range records {
				if query.Before = record.Seq; !yield(record, nil) {
					return
				}
			}
			if len(records) < query.Limit {
				return
			}
		}
	}
}

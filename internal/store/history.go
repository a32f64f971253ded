package store

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// RemarkBytes bounds a call of FirstRemarks.
const RemarkBytes = 1 << 20

// A CommandQuery selects one page of commands, newest first.
type CommandQuery struct {
	Before command.Seq // 0 starts at the newest
	Limit  int

	// At most one of these is set.
	Device      *fleet.DeviceNumber // only those that address this device
	Timed       bool                // only live timed ones
	Emergencies bool                // only live timed emergencies
	Held        bool                // only those that a restored server keeps back
	Rollouts    bool                // only live ones that have a rollout
	CancelsOf   string              // only the server's cancels of the command with this id
}

// floor returns the seq below which nothing can join a page, given some commands
// that the query matches. It is 0 unless they fill the page.
func (q CommandQuery) floor(found []*command.Record) command.Seq {
	if len(found) == 0 || len(found) < q.Limit {
		return 0
	}
	return slices.MinFunc(found, func(a, b *command.Record) int { return cmp.Compare(a.Seq, b.Seq) }).Seq
}

func (s *Store) Command(ctx context.Context, id string) (*command.Record, error) {
	return s.findCommand(ctx, Reader.ByID, id, command.NoSuchCommand(id))
}

func (s *Store) CommandByIdempotencyKey(ctx context.Context, key string) (*command.Record, error) {
	return s.findCommand(ctx, Reader.ByIdempotencyKey, key, fleet.ErrNotFound)
}

func (s *Store) findCommand(ctx context.Context, by func(Reader, string) (*command.Record, error), key string, missing error) (*command.Record, error) {
	record, err := read(ctx, s, func(r Reader) (*command.Record, error) { return by(r, key) })
	if record == nil {
		return nil, cmp.Or(err, missing)
	}
	return record, err
}

// ListCommands never scans the finished ones: there are millions. Like every read
// of many, it may leave out long lists of devices; see command.Record.Abridged.
func (s *Store) ListCommands(ctx context.Context, query CommandQuery) ([]*command.Record, error) {
	return read(ctx, s, func(r Reader) ([]*command.Record, error) {
		page, err := r.Commands(query)
		if err != nil || query.Device == nil {
			return page, err
		}
		wide, err := r.WideCommands(query, query.floor(page))
		if err != nil {
			return nil, err
		}
		page = append(page, wide...)
		slices.SortFunc(page, func(a, b *command.Record) int { return cmp.Compare(b.Seq, a.Seq) })
		return page[:min(query.Limit, len(page))], nil
	})
}

func (s *Store) CommandsByTrait(ctx context.Context, query command.TraitQuery) ([]*command.Record, error) {
	return read(ctx, s, func(r Reader) ([]*command.Record, error) { return r.ByTrait(query) })
}

// Remarks returns what these devices said in their last reply, where they said anything.
func (s *Store) Remarks(ctx context.Context, seq command.Seq, devices []fleet.DeviceNumber) (map[fleet.DeviceNumber]command.Remark, error) {
	remarks := make(map[fleet.DeviceNumber]command.Remark)
	for len(devices) > 0 {
		first, err := s.FirstRemarks(ctx, seq, devices)
		if err != nil {
			return nil, err
		}
		for i, remark := range first {
			if !remark.Empty() {
				remarks[devices[i]] = remark
			}
		}
		devices = devices[len(first):]
	}
	return remarks, nil
}

// commandsAtOnce bounds one read. A command with its ledger may take a megabyte.
const commandsAtOnce = 128

// EachCommand yields all that a query selects, newest first, or an error as its last.
// The query's Limit only says how many the caller expects to want.
func (s *Store) EachCommand(ctx context.Context, query CommandQuery) iter.Seq2[*command.Record, error] {
	return func(yield func(*command.Record, error) bool) {
		if query.Limit == 0 || query.Limit > commandsAtOnce {
			query.Limit = commandsAtOnce
		}
		for ; ; query.Limit = commandsAtOnce {
			records, err := s.ListCommands(ctx, query)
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

package migrate

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

// notMoved names what a cluster has no use for.
var notMoved = []string{
	"fleet.db:slots",     // nodes claim them afresh
	"presence.db:online", // devices connect afresh
	"readings/rollups.db:feed",
}

// coreKinds lists all that a store has, in the order of moving. A table that is declared needs no line here.
func coreKinds(from *store.Store, target *postgres.Backend) (kinds []kind) {
	to := store.New(target)
	for _, t := range store.Tables {
		if !t.Transient {
			write := func(ctx context.Context, batch []any) error { return to.Apply(ctx, t.PutAny(batch)) }
			kinds = append(kinds, moved(t.Noun, recordsIn(from, t), write, recordsIn(to, t), bolt.ItemsOf(t)...))
		}
	}
	return append(kinds,
		moved("counters", standingIn(from), together(to, store.Tx.SetStanding), standingIn(to),
			"fleet.db:meta/exempt", "fleet.db:meta/owed", "fleet.db:meta/job_switch", "fleet.db:job_heads", "fleet.db:open_runs"),
		moved("devices", devicesIn(from), target.RestoreDevices, devicesIn(to),
			"fleet.db:devices", "fleet.db:device_changes", "fleet.db:imports"),
		moved("traces", from.WalkTraces, target.RestoreTraces, to.WalkTraces,
			"presence.db:traces"),
		moved("counts of flagged messages", flagsIn(from), to.AddFlags, flagsIn(to),
			"presence.db:flags"),
		moved("spooled batches of readings", from.WalkSpool, singly(func(ctx context.Context, batch store.SpooledBatch) error {
			return to.AddToSpool(ctx, batch, math.MaxInt64)
		}), to.WalkSpool, "spool.db:spool", "spool.db:spool_sizes"),
		moved("commands", from.WalkCommands, together(to, func(tx store.Tx, r store.WholeRecord) error {
			return tx.Insert(r.Record)
		}), to.WalkCommands, "fleet.db:commands", "fleet.db:ledgers", "fleet.db:command_index"),
		moved("replies", from.WalkRemarks, together(to, func(tx store.Tx, r store.CommandRemark) error {
			return tx.SaveRemarks(r.Command, map[fleet.DeviceNumber]command.Remark{r.Device: r.Remark})
		}), to.WalkRemarks, "fleet.db:remarks"))
}

// together makes a writer that saves each batch in one transaction.
func together[T any](s *store.Store, save func(store.Tx, T) error) func(context.Context, []T) error {
	return func(ctx context.Context, batch []T) error {
		return s.Write(ctx, func(tx store.Tx) error { return each(batch, func(item T) error { return save(tx, item) }) })
	}
}

func recordsIn(s *store.Store, t *table.Layout) walk[any] {
	return func(ctx context.Context, yield func(any) error) error { return t.Walk(s.Reader(ctx), yield) }
}

func standingIn(s *store.Store) walk[store.Standing] {
	return func(ctx context.Context, yield func(store.Standing) error) error {
		standing, err := s.Standing(ctx)
		if err != nil {
			return err
		}
		return yield(standing)
	}
}

func flagsIn(s *store.Store) walk[reading.FlagCount] {
	return func(ctx context.Context, yield func(reading.FlagCount) error) error {
		flagged, err := s.Flagged(ctx, time.Time{})
		if err != nil {
			return err
		}
		counts, err := s.FlagCounts(ctx, flagged.ToArray(), time.Time{})
		if err != nil {
			return err
		}
		return each(counts, yield)
	}
}

// devicesIn leaves out imports that were never published, and so never acknowledged.
func devicesIn(s *store.Store) walk[device.Device] {
	return func(ctx context.Context, yield func(device.Device) error) error {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		_, err := s.DeviceChanges(ctx, 0, func(batch []device.Device) {
			if err := each(batch, yield); err != nil {
				stop(err)
			}
		})
		return cmp.Or(context.Cause(ctx), err)
	}
}

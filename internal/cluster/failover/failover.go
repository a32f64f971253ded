// Package failover notices that PostgreSQL has failed over or gone back, and mends what the commits that it lost may leave behind.
package failover

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
)

const alertFailover alert.Kind = "failover"

var actor = access.Actor{Kind: access.ByServer, Name: "failover"}

// A Loss is all that a node keeps of what it knew when its database went back. It
// then starts over, as any copy or bookmark in its memory may be ahead of the database.
type Loss struct {
	lostUntil time.Time // no commit after this can be lost
	numbers   int       // how many device numbers were in use
}

func (*Loss) Error() string { return postgres.ErrFailedOver.Error() }

// Watch returns a *Loss when there is a failover.
func Watch(ctx context.Context, db *postgres.Backend, registry *registry.Registry) error {
	for range background.Rounds(ctx, cluster.PollInterval) {
		if seenAt, err := db.CheckPrimary(ctx); errors.Is(err, postgres.ErrFailedOver) {
			known := &Loss{lostUntil: seenAt.Add(time.Second)} // it may have lived until the next check
			if numbers := roaring.FastOr(registry.Enrolled(), registry.Gateways(), registry.Unerased()); !numbers.IsEmpty() {
				known.numbers = int(numbers.Maximum()) + 1
			}
			return known
		}
	}
	return nil
}

// Mend keeps a database from giving out again what its lost commits gave out. It
// comes before a node serves, and can be done again. known is nil in a node that has just started.
func Mend(ctx context.Context, core *store.Store, db *postgres.Backend, known *Loss) error {
	now := time.Now()
	if known == nil {
		if promoted, err := db.Promoted(ctx); !promoted {
			return err
		}
		known = &Loss{lostUntil: now}
	}
	if known.lostUntil.After(now) {
		known.lostUntil = now
	}
	err := errors.Join(core.SkipSeqs(ctx, command.SeqAfterRestore(now)), skipNumbers(ctx, core, known.numbers), skipRuns(ctx, core, known.lostUntil))
	if err == nil {
		err = core.RaiseAlert(ctx, alert.Alert{Kind: alertFailover, About: "PostgreSQL"}.Incident(now,
			"the database has failed over or gone back; unless it was replicated synchronously, the last changes before %s may be lost. "+
				"See what the audit log lacks, and do that again", known.lostUntil.UTC().Format(time.RFC3339)))
	}
	if err != nil {
		return fmt.Errorf("recover from a failover: %w", err)
	}
	return db.Adopt(ctx)
}

// skipNumbers keeps a new device from inheriting the readings that a lost one left in a unit's database.
func skipNumbers(ctx context.Context, core *store.Store, used int) error {
	next, err := core.ReserveNumbers(ctx, 0)
	if err == nil && int(next) < used {
		_, err = core.ReserveNumbers(ctx, used-int(next))
	}
	return err
}

// skipRuns pauses all jobs for an instant. A time before a pause that has no run is recorded as missed, and so never runs twice.
func skipRuns(ctx context.Context, core *store.Store, until time.Time) error {
	all, err := core.JobSwitch(ctx)
	if err == nil && !all.Paused && all.ResumedAt.Before(until) {
		all, err = core.TurnJobSwitch(ctx, true, actor, until)
	}
	if err == nil && all.Paused && all.By == actor {
		_, err = core.TurnJobSwitch(ctx, false, actor, all.PausedAt)
	}
	return err
}

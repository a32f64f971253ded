package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
)

const alertFailover alert.Kind = "failover"

var failoverActor = access.Actor{Kind: access.ByServer, Name: "failover"}

// A failover is all that a node keeps of what it knew when its database went back. It
// then starts over, as any copy or bookmark in its memory may be ahead of the database.
type failover struct {
	lostUntil time.Time // no commit after this can be lost
	numbers   int       // how many device numbers were in use
}

func (*failover) Error() string { return postgres.ErrFailedOver.Error() }

// watchPrimary returns a *failover when there is one.
func (n *Node) watchPrimary(ctx context.Context) error {
	for tick := time.Tick(cluster.PollInterval); ; {
		if seenAt, err := n.stores.postgres.CheckPrimary(ctx); errors.Is(err, postgres.ErrFailedOver) {
			known := &failover{lostUntil: seenAt.Add(time.Second)} // it may have lived until the next check
			if numbers := roaring.FastOr(n.registry.Enrolled(), n.registry.Gateways(), n.registry.Unerased()); !numbers.IsEmpty() {
				known.numbers = int(numbers.Maximum()) + 1
			}
			return known
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}

// mendFailover keeps a database from giving out again what its lost commits gave out. It
// comes before a node serves, and can be done again. known is nil in a node that has just started.
func mendFailover(ctx context.Context, core *postgres.Store, known *failover) error {
	now := time.Now()
	if known == nil {
		if promoted, err := core.Promoted(ctx); !promoted {
			return err
		}
		known = &failover{lostUntil: now}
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
	return core.Adopt(ctx)
}

// skipNumbers keeps a new device from inheriting the readings that a lost one left in a unit's database.
func skipNumbers(ctx context.Context, core *postgres.Store, used int) error {
	next, err := core.ReserveNumbers(ctx, 0)
	if err == nil && int(next) < used {
		_, err = core.ReserveNumbers(ctx, used-int(next))
	}
	return err
}

// skipRuns pauses all jobs for an instant. A time before a pause that has no run is recorded as missed, and so never runs twice.
func skipRuns(ctx context.Context, core *postgres.Store, until time.Time) error {
	all, err := core.JobSwitch(ctx)
	if err == nil && !all.Paused && all.ResumedAt.Before(until) {
		all, err = core.TurnJobSwitch(ctx, true, failoverActor, until)
	}
	if err == nil && all.Paused && all.By == failoverActor {
		_, err = core.TurnJobSwitch(ctx, false, failoverActor, all.PausedAt)
	}
	return err
}

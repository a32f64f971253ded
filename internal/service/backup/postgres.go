package backup

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/kingfleet/kingfleet/internal/cluster/member"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
)

// HoldIfFromDump comes before a node serves, so that no one need remember it after pg_restore.
func HoldIfFromDump(ctx context.Context, core *store.Store, db *postgres.Backend) error {
	restored, err := db.FromDump(ctx)
	if restored {
		_, err = holdDatabase(ctx, core, db)
	}
	return err
}

// HoldDatabase does for a database that was brought back from its files what a
// node does by itself for one from a dump. No node may be running on it.
func HoldDatabase(ctx context.Context, url string) (Hold, error) {
	db, err := postgres.Open(ctx, url)
	if err != nil {
		return Hold{}, err
	}
	defer db.Close()
	if peers, err := db.Peers(ctx, member.Lapse); err != nil || len(peers) > 0 {
		return Hold{}, cmp.Or(err, fmt.Errorf("a cluster is using this database; stop its nodes and wait %v", member.Lapse))
	}
	return holdDatabase(ctx, store.New(db), db)
}

func holdDatabase(ctx context.Context, core *store.Store, db *postgres.Backend) (Hold, error) {
	hold, err := beginHold(ctx, core, time.Now())
	if err != nil {
		return hold, fmt.Errorf("put the restored database on hold: %w", err)
	}
	return hold, db.Adopt(ctx)
}

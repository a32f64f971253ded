package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

var errMisplaced = errors.New("readings would be out of reach")

// A placement is a database's id and, in the main one, the ids of those that have units' readings.
type placement struct {
	ID    string
	Units map[fleet.ScaleUnit]string
}

func (db *readingsDatabase) placement(ctx context.Context) (placement, error) {
	rows, _ := db.pool.Query(ctx, `SELECT id::text, units FROM placement`) // the rows carry the error
	return pgx.CollectOneRow(rows, pgx.RowToStructByPos[placement])
}

func (db *readingsDatabase) hasReadings(ctx context.Context, unit fleet.ScaleUnit) (has bool, err error) {
	err = db.pool.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM reading_log WHERE unit = $1) OR EXISTS (SELECT FROM reading_hours WHERE unit = $1)
			OR EXISTS (SELECT FROM reading_blocks WHERE unit = $1)`, unit).Scan(&has)
	return has, err
}

// place refuses to look for a unit's readings anywhere but where they are. A
// database that is down is checked when it comes back, before it is used.
func (r *Readings) place(ctx context.Context, placed map[fleet.ScaleUnit]*readingsDatabase) error {
	if err := migrate(ctx, r.main.pool, "placement"); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	known, err := r.main.placement(ctx)
	if err != nil {
		return err
	}
	for unit := range known.Units {
		if db := placed[unit]; db == nil || db == r.main {
			return wrongDatabase(unit)
		}
	}

	r.placed = placed
	asking, giveUp := context.WithTimeout(ctx, pingTimeout)
	defer giveUp()
	var checks sync.WaitGroup
	failures := make(chan error, len(r.databases))
	for _, db := range r.databases {
		if db != r.main {
			db.placed = func(ctx context.Context) error { return r.claimUnits(ctx, db) }
			checks.Go(func() { failures <- db.prepare(asking) })
		}
	}
	checks.Wait()
	close(failures)
	for err := range failures {
		if errors.Is(err, errMisplaced) {
			return err
		}
	}
	return nil
}

// claimUnits records db as the home of the units that are placed in it, unless they have another.
func (r *Readings) claimUnits(ctx context.Context, db *readingsDatabase) error {
	if err := migrate(ctx, db.pool, "placement"); err != nil {
		return err
	}
	own, err := db.placement(ctx)
	if err != nil {
		return err
	}
	for unit, home := range r.placed {
		if home == db {
			err = errors.Join(err, r.claimUnit(ctx, own.ID, unit))
		}
	}
	return err
}

func (r *Readings) claimUnit(ctx context.Context, id string, unit fleet.ScaleUnit) error {
	known, err := r.main.placement(ctx)
	switch home, recorded := known.Units[unit]; {
	case err != nil || home == id || !recorded && known.ID == id: // the last is the main one, by another URL
		return err
	case recorded:
		return wrongDatabase(unit)
	}
	inMain, err := r.main.hasReadings(ctx, unit)
	if err != nil {
		return err
	}
	if inMain {
		return fmt.Errorf("%w: scale unit %d has some in the main database; leave out --unit-database %[2]d. To give those up instead, run %s there",
			errMisplaced, unit, placeStatement(unit, id))
	}
	var home string
	err = r.main.pool.QueryRow(ctx, `UPDATE placement SET units = jsonb_build_object($1::text, $2::text) || units RETURNING units->>$1`, fmt.Sprint(unit), id).Scan(&home)
	if err == nil && home != id {
		return wrongDatabase(unit)
	}
	return err
}

func placeStatement(unit fleet.ScaleUnit, id string) string {
	return fmt.Sprintf(`UPDATE placement SET units = units || jsonb_build_object(%d, '%s')`, unit, id)
}

func wrongDatabase(unit fleet.ScaleUnit) error {
	return fmt.Errorf("%w: scale unit %d has a database of its own; give --unit-database %[2]d=URL with that one, or a restored copy of it. "+
		"If it is lost, run UPDATE placement SET units = units - '%[2]d' in the main database", errMisplaced, unit)
}

package commandtx

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

// sweepBatch is the most sheds that a restore looks at in one transaction. Expire does the rest.
const sweepBatch = 128

// takeEffect does what a command does in the store once it is released to some devices.
func takeEffect(tx Tx, record *command.Record, released *roaring.Bitmap, now time.Time) error {
	if record.Trait() != command.Restores {
		return nil
	}
	record.BeginSweep(released, now)
	return sweep(tx, record, now)
}

// sweep withdraws the next of the sheds that a restore ends.
func sweep(tx Tx, restore *command.Record, now time.Time) error {
	unswept := restore.Unswept()
	query := store.TraitQuery{Trait: command.Curtails, Since: now.Add(-command.MaxReturn), Below: restore.Sweep.Below, Limit: sweepBatch}
	if !restore.Target.MayLoseDevices() {
		query.Near = Near(unswept)
	}
	sheds, err := tx.ByTrait(query)
	if err != nil {
		return err
	}
	within := restore.Return()
	for _, shed := range sheds {
		if restore.Sweep.Below = shed.Place(); shed.Seq > restore.Seq || !now.Before(shed.Period().Until) {
			continue
		}
		if hastened := shed.Hasten(unswept, now.Add(within)); hastened && !shed.ActsOn(now).Intersects(unswept) {
			if err := tx.Update(shed); err != nil {
				return err
			}
		}
		if !shed.Live() {
			continue
		}
		if err := withdraw(tx, shed, unswept, now, within); err != nil {
			return err
		}
		if restore.Target.Includes(shed.Target) { // those that have left the group, and are not sent the restore
			strays := roaring.AndNot(shed.Ledger.Audience(), restore.Ledger.Audience())
			if err := withdraw(tx, shed, strays, now, shed.Return()); err != nil {
				return err
			}
		}
	}
	if restore.Sweep.DueAt = now.UTC(); len(sheds) < sweepBatch {
		restore.EndSweep()
	}
	restore.Finish(now)
	return tx.Update(restore)
}

package commandrules

import (
	"cmp"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/devicetype"
)

// free has takeBack withdraw from some devices each live command that is unwanted, and then lets them resume at once.
func free(tx Tx, devices *roaring.Bitmap, now time.Time, unwanted func(*command.Command) bool, takeBack func(*command.Record) error) error {
	if devices.IsEmpty() {
		return nil
	}
	live, err := tx.Live(Near(devices))
	if err != nil {
		return err
	}
	for _, record := range live {
		if unwanted(&record.Command) && record.Ledger.Addressees().Intersects(devices) {
			if err := takeBack(record); err != nil {
				return err
			}
		}
	}
	return release(tx, devices, now, unwanted)
}

// release spares devices the return from unwanted curtailments, those that have lately ended included.
func release(tx Tx, devices *roaring.Bitmap, now time.Time, unwanted func(*command.Command) bool) (err error) {
	var (
		curtailed, bound, overruled = roaring.New(), roaring.New(), roaring.New()
		until                       time.Time
		priority                    command.Priority
	)
	for curtailment := range Search(tx, command.TraitQuery{Trait: devicetype.Curtails, Near: Near(devices), Since: now.Add(-devicetype.MaxReturn)}, &err) {
		period, addressed := curtailment.Period(), roaring.And(devices, curtailment.Ledger.Addressees())
		switch {
		case curtailment.Releases() || addressed.IsEmpty() || !period.Until.After(now):
		case unwanted(&curtailment.Command):
			curtailed.Or(addressed)
			until = fleet.Later(until, period.Until)
			if curtailment.Priority == command.Emergency {
				priority = command.Emergency
			}
		default:
			standing := roaring.And(devices, curtailment.ActsOn(now))
			if bound.Or(standing); curtailment.Priority == command.Emergency && !period.From.After(now) {
				overruled.Or(roaring.And(standing, curtailment.Ledger.In(command.Running, command.Succeeded)))
			}
		}
	}
	if err != nil {
		return err
	}
	curtailed.AndNot(overruled) // an emergency has them, and its return is theirs
	if err := issue(tx, command.FullRelease(cmp.Or(priority, command.Normal), now, until), roaring.AndNot(curtailed, bound)); err != nil {
		return err
	}
	return issue(tx, command.PartialRelease(now, until), roaring.And(curtailed, bound))
}

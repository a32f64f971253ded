package commandtx

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// OptOut withdraws a shed from one home's devices. Doing so twice changes nothing.
func OptOut(tx Tx, id string, home *roaring.Bitmap, now time.Time) error {
	record, err := tx.ByID(id)
	switch {
	case err != nil:
		return err
	case record == nil:
		return fleet.NoSuchShed(id)
	}
	overdue := record.Expire(now)
	declined, recalls, err := record.OptOut(home, now)
	if err != nil || declined.IsEmpty() {
		return err
	}
	if err := announce(tx, record, now); err != nil {
		return err
	}
	if err := explainOptOuts(tx, record, declined); err != nil {
		return err
	}
	return sendRecalls(tx, append(overdue, recalls...), now)
}

func explainOptOuts(tx Tx, record *fleet.Record, devices *roaring.Bitmap) error {
	if devices.IsEmpty() {
		return nil
	}
	remarks := make(map[fleet.DeviceNumber]fleet.Remark)
	for device := range roaring.Values(devices) {
		remarks[device] = fleet.Remark{Reason: fleet.OptOutReason}
	}
	return tx.SaveRemarks(record.Seq, remarks)
}

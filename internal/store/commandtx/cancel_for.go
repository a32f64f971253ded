package commandtx

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"
)

// CancelFor withdraws a command from some of its audience, if it is still live.
func CancelFor(tx Tx, id string, devices *roaring.Bitmap, now time.Time) error {
	record, err := tx.ByID(id)
	if err != nil || record == nil || !record.Live() {
		return err
	}
	return withdraw(tx, record, devices, now)
}

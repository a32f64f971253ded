package console

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/api"
)

// The bytes of updates that may wait for slow viewers. A small update never counts.
const (
	smallUpdate    = 4 << 10
	unsentOfViewer = 4 * maxUpdateBytes
	unsentOfNode   = 128 << 20
)

// An unsentUpdate has room among the others, until it is released.
type unsentUpdate struct {
	api.StreamUpdate
	room int64
}

// offer reports whether the writer took an update. One that finds no room is dropped, as its watch will look again.
func (v *viewer) offer(ctx context.Context, update api.StreamUpdate) bool {
	unsent := unsentUpdate{update, int64(max(0, len(update.Body)-smallUpdate))}
	if ctx.Err() != nil || !v.unsent.TryAcquire(unsent.room) {
		return false
	}
	if !v.unsentOfAll.TryAcquire(unsent.room) {
		v.unsent.Release(unsent.room)
		return false
	}
	select {
	case v.updates <- unsent:
		return true
	case <-ctx.Done():
		v.release(unsent)
		return false
	}
}

func (v *viewer) release(update unsentUpdate) {
	v.unsent.Release(update.room)
	v.unsentOfAll.Release(update.room)
}

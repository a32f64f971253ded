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

// A heldUpdate has room among the unsent ones, until it is released.
type heldUpdate struct {
	api.StreamUpdate
	room int64
}

// offer reports whether the writer took an update. One that finds no room is dropped, as its watch will look again.
func (v *viewer) offer(ctx context.Context, update api.StreamUpdate) bool {
	held := heldUpdate{update, int64(max(0, len(update.Body)-smallUpdate))}
	if ctx.Err() != nil || !v.unsent.TryAcquire(held.room) {
		return false
	}
	if !v.unsentOfAll.TryAcquire(held.room) {
		v.unsent.Release(held.room)
		return false
	}
	select {
	case v.updates <- held:
		return true
	case <-ctx.Done():
		v.release(held)
		return false
	}
}

func (v *viewer) release(update heldUpdate) {
	v.unsent.Release(update.room)
	v.unsentOfAll.Release(update.room)
}

package budget

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

func TestFullShareStopsOnlyItsOwnUnitsLargeRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const share = 1 << 20
		b := New(2*share, share)
		want := func(granted bool, unit fleet.ScaleUnit, size int) Grant {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			g, err := b.Take(ctx, unit, size)
			if granted != (err == nil) {
				t.Fatalf("%d bytes for unit %d: error %v, want granted to be %v", size, unit, err, granted)
			}
			return g
		}
		first := want(true, 0, 10*share)
		want(false, 0, Small+1)
		want(true, 0, Small)
		want(true, 1, share)
		want(false, 2, share) // the total is spent
		first.Return()
		want(true, 2, share)
	})
}

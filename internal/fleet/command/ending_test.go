package command

import (
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
)

func TestCommandOfFormatOneReadsAsCanceledOnlyIfItWas(t *testing.T) {
	start := time.Date(2026, 7, 23, 16, 0, 0, 0, time.UTC)
	now, both := start.Add(-8*time.Hour), roaring.BitmapOf(1, 2)
	for name, c := range map[string]struct {
		then func(*Record)
		want Status
	}{
		"left alone":      {func(*Record) {}, StatusScheduled},
		"partly restored": {func(r *Record) { r.Withdraw(roaring.BitmapOf(1), now) }, StatusScheduled},
		"opted out":       {func(r *Record) { r.OptOut(both, now) }, StatusFinished},
		"canceled":        {func(r *Record) { r.Withdraw(both, now) }, StatusCanceled},
	} {
		r := &Record{
			Command: Command{Name: "shed", CreatedAt: now, StartsAt: start, EndsAt: start.Add(time.Hour), ExpiresAt: start.Add(time.Hour)},
			Ledger:  NewLedger(both, roaring.New()),
		}
		c.then(r)
		r.Finish(now)
		ending, _ := r.Ended()
		canceled := c.want == StatusCanceled
		if got := r.Status(now); got != c.want || r.NeverStarted() != canceled || ending.At.Equal(now) != canceled {
			t.Errorf("%s: got %s with %+v, want %s", name, got, ending, c.want)
		}
	}
}

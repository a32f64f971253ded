package command

import (
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// These records, like those of format 1, say nothing of who was online.
func TestRolloutStoredWithoutPresenceIsJudgedByItsDeliveries(t *testing.T) {
	start := time.Date(2030, time.July, 1, 15, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		progress RolloutProgress
		first    DeliveryState
		want     RolloutStatus
	}{
		"silent in a wave":     {RolloutProgress{Wave: 1, DeadlineAt: start.Add(time.Second)}, Delivered, RolloutStopped},
		"silent before a wave": {RolloutProgress{Wave: 2}, Running, RolloutStopped},
		"never reached":        {RolloutProgress{Wave: 1, DeadlineAt: start.Add(time.Second)}, Queued, RolloutEnded},
		"failed and forgiven":  {RolloutProgress{Wave: 2, Forgiven: 1}, Failed, RolloutEnded},
	} {
		c.progress.Status, c.progress.NextAt = RolloutRunning, start
		plan := &RolloutPlan{Waves: []float64{50, 100}, Deadline: fleet.Duration(time.Minute), MaxFailedPercent: new(0.0)}
		r := &Record{
			Command:  Command{Name: "update", ExpiresAt: start.Add(time.Hour), Rollout: plan},
			Ledger:   &Ledger{sets: map[DeliveryState]*roaring.Bitmap{c.first: roaring.BitmapOf(0), Held: roaring.BitmapOf(1)}},
			Progress: &c.progress,
		}
		for r.Progress.running() {
			r.AdvanceRollout(r.Progress.NextAt)
		}
		if held := r.Ledger.count(Held) == 1; r.Progress.Status != c.want || held != (c.want == RolloutStopped) {
			t.Errorf("%s: the rollout is %s, with %v", name, r.Progress.Status, r.Ledger.Counts())
		}
	}
}

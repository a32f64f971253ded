package clock

import (
	"testing"
	"time"
)

func TestClockAfterARestart(t *testing.T) {
	epoch, noon := time.Unix(0, 0), time.Date(2026, time.July, 23, 12, 0, 0, 0, time.UTC)
	mark := Mark{Server: noon, System: epoch.Add(time.Hour)}
	for name, c := range map[string]struct{ system, want time.Time }{
		"wrong but running":  {epoch.Add(3 * time.Hour), noon.Add(2 * time.Hour)},
		"reset by the cut":   {epoch, noon},
		"corrected meantime": {noon.Add(time.Hour), noon.Add(time.Hour)},
	} {
		if got := mark.estimate(c.system); !got.Equal(c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

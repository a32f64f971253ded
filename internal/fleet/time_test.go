package fleet_test

import (
	"errors"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

func TestDurationsAreReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"1h30m": 90 * time.Minute, "90 min": 90 * time.Minute, "1h 30m": 90 * time.Minute, " 1 Hour 30 minutes ": 90 * time.Minute,
		"1.5 hrs": 90 * time.Minute, "45 sec": 45 * time.Second, "250 ms": 250 * time.Millisecond, "0": 0,
	} {
		if got, err := fleet.ParseDuration(text); got != want || err != nil {
			t.Errorf("%q is %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "90", "1h 30", "1 30m", "1,5 h", "2 months", "90 mi", "min", "1:30"} {
		if got, err := fleet.ParseDuration(text); !errors.Is(err, fleet.ErrInvalid) {
			t.Errorf("%q is %v, %v; want a refusal", text, got, err)
		}
	}
}

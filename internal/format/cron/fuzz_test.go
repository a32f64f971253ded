package cron_test

import (
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/format/cron"
)

func FuzzScheduleNamesOneNextTime(f *testing.F) {
	for expression, zone := range map[string]string{
		"0 0 14 ? * MON-FRI":          "America/Chicago",
		"0 30 2 L-3W * ? 2030-2040/2": "Australia/Lord_Howe",
		"5/20 * 22-2 ? NOV-FEB 6#5":   "Pacific/Apia",
		"0 0 0 30 2 ?":                "",
		"*/15 1,2 1 * 5-7":            "Europe/London",
		"@every 90s":                  "UTC",
		"@weekly":                     "America/Havana",
	} {
		f.Add(expression, zone, uint32(1_900_000_000))
	}
	f.Fuzz(func(t *testing.T, expression, zone string, seconds uint32) {
		schedule, err := cron.Parse(expression, zone)
		if err != nil {
			return
		}
		after := time.Unix(int64(seconds), 0)
		due, ok := schedule.Next(after)
		if !ok {
			return
		}
		if !due.After(after) {
			t.Fatalf("the time after %v is %v", after, due)
		}
		for _, between := range []time.Time{after.Add(due.Sub(after) / 2), due.Add(-time.Second)} {
			if again, _ := schedule.Next(between); !again.Equal(due) {
				t.Errorf("the time after %v is %v, but the time after %v is %v", after, due, between, again)
			}
		}
	})
}

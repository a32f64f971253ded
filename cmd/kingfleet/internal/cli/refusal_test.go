package cli

import (
	"testing"
	"time"
)

func TestRefusalsSpeakTheUsersZoneAndScale(t *testing.T) {
	for _, c := range []struct{ typed, refusal, want string }{
		{"target_c=104F", "target_c is 40; give a number of °C from 16 to 32", "target_c is 104F; give a number from 60.8F to 89.6F"},
		{"offset_c=18F", "offset_c is 10; give a number of °C from 0.5 to 5", "offset_c is 18F; give a number from 0.9F to 9F"},
		{"target_c=40", "target_c is 40; give a number of °C from 16 to 32", "target_c is 40; give a number of °C from 16 to 32"},
		{"", `"2026-07-23T21:00:00Z" ends at 2026-07-23T21:00:00Z`, `"2026-07-23T21:00:00Z" ends at 2026-07-23T16:00:00-05:00`},
	} {
		if got := Reword(c.refusal, time.FixedZone("", -5*60*60), []string{c.typed}); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

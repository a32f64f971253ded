package sessions

import (
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

func TestSessionIsResumedOnlyByItsClientAndInItsTime(t *testing.T) {
	now, mine := time.Now(), fleet.HashKey("mine")
	for name, c := range map[string]struct {
		client       fleet.KeyHash
		endsAt       time.Time
		resume, want bool
	}{
		"with no end":    {mine, time.Time{}, true, true},
		"before its end": {mine, now.Add(time.Second), true, true},
		"at its end":     {mine, now, true, false},
		"a clean start":  {mine, time.Time{}, false, false},
		"another client": {fleet.HashKey("other"), time.Time{}, true, false},
	} {
		s := State{Session: Session{Client: mine, EndsAt: c.endsAt}}
		s.Subscribe(7, 1, true)
		s.Begin(c.client, c.resume, now)
		if s.Resumed != c.want || s.Session.Subscribed.Contains(7) != c.want || !s.Former.Contains(7) {
			t.Errorf("%s: resumed is %v, with the subscriptions %v and formerly %v", name, s.Resumed, &s.Session.Subscribed, &s.Former)
		}
	}
}

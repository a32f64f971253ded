package demand_test

import (
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/store"
)

func TestEventOnHoldCallsNoHomeUntilItIsReleased(t *testing.T) {
	s := newStory(t, 20)
	id := s.create(ask(10, time.Hour))
	for _, onHold := range []bool{true, false} {
		event := s.event(id)
		event.OnHold = onHold
		must(s.town.Store.ChangeEvent(t.Context(), store.EventChange{Event: *event}, s.town.Now))
		s.wait(10 * time.Minute)
		if calls := len(s.event(id).Calls); onHold != (calls == 0) {
			t.Fatalf("on hold %v, the event has made %d calls", onHold, calls)
		}
	}
}

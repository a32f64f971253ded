package homes

import (
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// A schedule is a unit's timed commands of one name.
type schedule []*command.Record

// at returns the one that acts at a time, or nil. It ranks them as firmware does: an emergency first, then the latest.
func (s schedule) at(t time.Time) (acting *command.Record) {
	for _, r := range s {
		if t.Before(r.Start()) || !t.Before(r.EndsAt) {
			continue
		}
		if acting == nil || r.Priority == acting.Priority && r.Seq > acting.Seq || r.Priority != acting.Priority && r.Priority == command.Emergency {
			acting = r
		}
	}
	return acting
}

// changesAfter returns the starts and ends that follow a time, in order.
func (s schedule) changesAfter(t time.Time) (changes []time.Time) {
	for _, r := range s {
		changes = append(changes, r.Start(), r.EndsAt)
	}
	slices.SortFunc(changes, time.Time.Compare)
	return slices.DeleteFunc(changes, func(change time.Time) bool { return !change.After(t) })
}

// lastsUntil returns the end of the unbroken run of sheds that acts at a time, or the zero time if none does.
func (s schedule) lastsUntil(t time.Time) (end time.Time) {
	for r := s.at(t); r != nil && r.CutsService(); r = s.at(end) {
		end = r.EndsAt
	}
	return end
}

// Package retention keeps the time by which old data is removed. A machine may start with its clock
// far ahead, and what was removed by that clock would not come back when it is put right.
package retention

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	day = 24 * time.Hour

	// A jump of the system's clock, or a time for which the server was stopped, is
	// believed at once up to maxJump, and otherwise after the server has run for probation.
	maxJump   = day
	probation = 7 * day

	// CheckInterval is the longest that the housekeeper should leave between checks.
	CheckInterval = time.Minute

	alertClock alert.Kind = "clock"
)

// Readings says on which days devices have reported.
type Readings interface {
	ReadingDays(ctx context.Context, unit fleet.ScaleUnit) ([]time.Time, error)
}

// A Service has a clock that follows the system's, except that it does not jump far ahead.
type Service struct {
	store    *store.Store
	readings Readings
	system   func() time.Time

	mu       sync.Mutex
	believed time.Time
	checked  time.Time // only its monotonic reading is used
}

// New returns a Service whose clock stands at 1970, and so removes nothing, until it is checked.
func New(core *store.Store, readings Readings, system func() time.Time) *Service {
	return &Service{store: core, readings: readings, system: system, believed: time.Unix(0, 0), checked: time.Now()}
}

// Now is never later than the system's clock.
func (s *Service) Now() time.Time {
	believed, _ := s.running()
	if now := s.now(); now.Before(believed) {
		return now
	}
	return believed
}

// now has no monotonic reading, by which a comparison would overlook a jump.
func (s *Service) now() time.Time { return s.system().UTC().Round(0) }

func (s *Service) running() (believed time.Time, sinceCheck time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sinceCheck = time.Since(s.checked)
	return s.believed.Add(sinceCheck), sinceCheck
}

// Check compares the system's clock with the stored one, and moves that on. Call it before
// the node stores anything, and then at each CheckInterval while the node is the housekeeper.
func (s *Service) Check(ctx context.Context) error {
	mark, err := s.store.ClockMark(ctx)
	if err == nil && mark.At.IsZero() {
		mark.At, err = s.lastUse(ctx)
	}
	if err != nil {
		return err
	}
	now := s.now()
	expected, ran := s.running()
	expected = fleet.Later(expected, mark.At)
	jump, before := now.Sub(expected), mark.Doubted
	if jump <= maxJump || mark.Doubted >= probation {
		// It stands still while the system's clock is behind, or putting that right would be a jump.
		mark = store.ClockMark{At: fleet.Later(now, mark.At)}
	} else {
		// Another node may have counted the rest of a long wait.
		mark = store.ClockMark{At: expected, Doubted: mark.Doubted + min(ran, 2*CheckInterval)}
	}
	s.mu.Lock()
	s.believed, s.checked = mark.At, time.Now()
	s.mu.Unlock()

	// Each day, but not in the first half minute, in which a time server may still correct the clock.
	if due := func(d time.Duration) time.Duration { return (d + day - CheckInterval/2) / day }; due(mark.Doubted) > due(before) {
		err = s.store.RaiseAlert(ctx, alert.Alert{Kind: alertClock, About: "the server's clock"}.Incident(now,
			"the clock says %s, which is %.0f days later than expected; if it is wrong, set it within %.0f days, after which old data is removed by it",
			now.Format(time.RFC3339), jump.Hours()/24, (probation-mark.Doubted).Hours()/24))
	}
	return errors.Join(err, s.store.SaveClockMark(ctx, mark))
}

// Prune checks the clock, and has each pruner remove what is old by it. One that fails stops no other.
func (s *Service) Prune(ctx context.Context, pruners ...func(ctx context.Context, now time.Time) error) error {
	err := s.Check(ctx)
	now := s.Now()
	for _, prune := range pruners {
		err = errors.Join(err, prune(ctx, now))
	}
	return err
}

// lastUse stands in for the mark in a store that is new, migrated or of an earlier format.
func (s *Service) lastUse(ctx context.Context) (last time.Time, err error) {
	entries, err := s.store.ListAudit(ctx, store.AuditQuery{Limit: 1})
	for _, entry := range entries {
		last = entry.At
	}
	days, _ := s.readings.ReadingDays(ctx, 0) // without them, retention is only more careful
	for _, start := range days {
		last = fleet.Later(last, start.Add(day))
	}
	if now := s.now(); last.IsZero() || last.After(now) {
		return now, err
	}
	return last, err
}

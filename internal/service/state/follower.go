package state

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/registry/reported"
	"github.com/kingfleet/kingfleet/internal/store"
)

// firstLook is how far back a follower with no bookmark begins. That has nearly every
// device's present values, and leaves the months before it to the backfill.
const firstLook = time.Hour

// A follower takes one scale unit's readings into the state.
type follower struct {
	unit     fleet.ScaleUnit
	readings store.Readings
	state    *reported.Fleet

	turn chan struct{} // holds a token while one caller reads on

	mu       sync.Mutex
	bookmark store.Bookmark
	lookedAt time.Time // when the last look that worked began; changed only by the holder of turn
	unread   time.Time // as in store.StateProgress
}

func newFollower(unit fleet.ScaleUnit, readings store.Readings, state *reported.Fleet) *follower {
	return &follower{unit: unit, readings: readings, state: state, turn: make(chan struct{}, 1)}
}

func (f *follower) run(ctx context.Context, log *slog.Logger) {
	failures := background.LogFailures(log, "cannot bring devices' state up to date; still trying")
	for range background.Rounds(ctx, pollInterval) {
		failures.Note(ctx, f.catchUp(ctx))
	}
}

// catchUp takes in what was stored before the call. Callers that wait together share one look.
func (f *follower) catchUp(ctx context.Context) error {
	asked := time.Now()
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return fmt.Errorf("scale unit %d: %w", f.unit, ctx.Err())
	}
	if f.lookedAt.After(asked) {
		return nil
	}
	now := time.Now()
	f.mu.Lock()
	follow := store.ReadingFollow{Unit: f.unit, After: f.bookmark}
	if f.bookmark == (store.Bookmark{}) {
		follow.From = f.unread
	}
	f.mu.Unlock()
	next, err := f.readings.FollowReadings(ctx, follow, f.take)
	if err != nil {
		return fmt.Errorf("scale unit %d: %w", f.unit, err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.bookmark, f.lookedAt = next, now
	return nil
}

// hasRead reports whether all that was stored before a time has been taken in.
func (f *follower) hasRead(before time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.unread.IsZero() && !f.lookedAt.Before(before)
}

func (f *follower) take(readings []reading.Reading) { f.state.Take(readings, time.Now()) }

// backfill takes in the readings from before the first look, a day at a time and the latest first.
func (f *follower) backfill(ctx context.Context) error {
	progress := f.progress()
	if progress.Unread.IsZero() {
		return nil
	}
	if err := f.catchUp(ctx); err != nil { // first, or a late reading could fall between the two
		return err
	}
	days, err := f.readings.ReadingDays(ctx, f.unit)
	for i := len(days) - 1; i >= 0 && err == nil; i-- {
		if scan := (store.ReadingScan{Unit: f.unit, From: days[i], To: progress.Unread}); scan.From.Before(scan.To) {
			err = f.readings.ScanReadings(ctx, scan, func(readings []reading.Reading) error {
				f.take(readings)
				return nil
			})
			if err == nil {
				progress.Unread = f.leaveUnread(days[i])
			}
		}
	}
	if err != nil {
		return fmt.Errorf("scale unit %d: %w", f.unit, err)
	}
	f.leaveUnread(time.Time{})
	return nil
}

func (f *follower) leaveUnread(before time.Time) time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unread = before
	return before
}

func (f *follower) progress() store.StateProgress {
	f.mu.Lock()
	defer f.mu.Unlock()
	return store.StateProgress{Version: f.bookmark.Version, Seals: f.bookmark.Seals, Unread: f.unread}
}

func (f *follower) resume(from store.StateProgress) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.bookmark, f.unread = store.Bookmark{Version: from.Version, Seals: from.Seals}, from.Unread
}

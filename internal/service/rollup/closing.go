package rollup

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	// latePoll is how often marks are read for late readings.
	latePoll = 2 * time.Second

	// maxGrace is how long a window waits for readings that are on their way.
	maxGrace = 5 * time.Second

	// A step is the windows that are computed in one scan and saved together.
	partsPerStep = 256
	longestStep  = 6 * time.Hour

	// stepsPerPass keeps a long backlog from holding up the windows that close meanwhile.
	stepsPerPass = 8
)

func (s *Service) closeWindows(ctx context.Context) {
	attempts := s.newAttempts()
	window := s.config.Window
	grace := min(window/4, maxGrace)
	for {
		began := time.Now()
		closed := span{s.oldestWindow(), began.Add(-grace).Truncate(window), window}
		rest := latePoll
		if lease, ok := s.config.Housekeeper(); ok && s.pass(ctx, attempts, lease, closed) {
			rest = 0
		}
		// The next window cuts the rest short, but rollups never take more than half of the time.
		took := time.Since(began)
		rest = min(max(rest, restFactor*took), time.Until(closed.to.Add(window+grace)))
		if !background.Sleep(ctx, max(rest, took), nil) {
			return
		}
	}
}

// pass brings marked windows up to date, newest first, and reports whether to go on at once.
// All of it is under one lease, so that old figures never overwrite a later housekeeper's.
func (s *Service) pass(ctx context.Context, attempts *attempts, lease fleet.Lease, closed span) (more bool) {
	marks := make(map[fleet.ScaleUnit]store.Marks)
	marked := make(map[fleet.ScaleUnit]uint64)
	for _, unit := range s.units() {
		attempts.try(ctx, unitTask("read marks of", unit), func() error {
			read, err := s.config.Store.Marks(ctx, unit)
			if err == nil {
				marks[unit], marked[unit] = read, read.Seconds.GetCardinality()
				read.Seconds.RemoveRange(0, uint64(max(0, closed.from.Unix())))
			}
			return err
		})
	}

	more = true
	for i := 0; i < stepsPerPass && more; i++ {
		more = s.step(ctx, attempts, lease, closed, marks)
	}

	for unit, left := range marks {
		// Many marks are merged into one even if none was cleared, to keep them few.
		if (len(left.IDs) > 1 || left.Seconds.GetCardinality() < marked[unit]) && s.isHousekeeper() {
			more = attempts.try(ctx, unitTask("settle marks of", unit), func() error {
				return s.config.Store.SettleMarks(ctx, unit, left)
			}) && more
		}
	}
	return more
}

// step saves the newest marked windows and takes them out of marks, and reports
// whether there were any. A unit that cannot be read leaves marks, for a later pass.
func (s *Service) step(ctx context.Context, attempts *attempts, lease fleet.Lease, closed span, marks map[fleet.ScaleUnit]store.Marks) bool {
	all := roaring.New()
	for _, unit := range marks {
		all.Or(unit.Seconds)
	}
	due, found := closed.marked(all)
	if !found {
		return false
	}
	due = due.last(max(1, min(partsPerStep/len(marks), int(longestStep/due.window))))

	if !attempts.try(ctx, "read the parts of rollups", func() error { return s.markLacking(ctx, due, marks) }) {
		return false
	}

	fresh := make(map[time.Time][]store.RollupPart)
	for unit := range marks {
		own, found := due.marked(marks[unit].Seconds)
		if found && !attempts.try(ctx, unitTask("roll up", unit), func() error {
			parts, err := s.computeParts(ctx, unit, own)
			for _, part := range parts {
				fresh[part.Start] = append(fresh[part.Start], part)
			}
			return err
		}) {
			delete(marks, unit)
		}
	}
	if len(fresh) == 0 || !attempts.try(ctx, "save rollups", func() error { return s.save(ctx, lease, fresh) }) {
		return false
	}
	for _, unit := range marks {
		unit.Seconds.AndNot(due.seconds())
	}
	return true
}

// markLacking marks each window for the units that have no part in it, as after a change of the window's length.
func (s *Service) markLacking(ctx context.Context, due span, marks map[fleet.ScaleUnit]store.Marks) error {
	for i := range due.count() {
		stored, err := s.config.Store.RollupParts(ctx, due.start(i))
		if err != nil {
			return err
		}
		present := byUnit(stored, due.start(i+1))
		for unit, own := range marks {
			if _, ok := present[unit]; !ok {
				own.Seconds.Add(uint32(due.start(i).Unix()))
			}
		}
	}
	return nil
}

// save stores some units' new parts, and the rollups that they change.
func (s *Service) save(ctx context.Context, lease fleet.Lease, fresh map[time.Time][]store.RollupPart) error {
	batch := store.RollupBatch{Lease: &lease}
	for _, start := range slices.SortedFunc(maps.Keys(fresh), time.Time.Compare) {
		stored, err := s.config.Store.RollupParts(ctx, start)
		if err != nil {
			return err
		}
		batch.Parts = append(batch.Parts, fresh[start]...)
		batch.Rollups = append(batch.Rollups, revise(stored, fresh[start], start, start.Add(s.config.Window), s.config.ScaleUnits())...)
	}
	defer s.saved.Notify()
	return s.config.Store.SaveRollups(ctx, batch)
}

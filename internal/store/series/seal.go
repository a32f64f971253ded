package series

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	// The log is sealed at this size or age. Every query reads all of it, but
	// sealing sooner would make blocks too small to compress.
	sealSize = 1 << 16
	sealAge  = 15 * time.Minute

	// foldDelay leaves a day in hours until rollups have done with it.
	foldDelay = 2 * time.Hour

	// foldsAtOnce keeps one unit's folding from holding up the sealing of the others.
	foldsAtOnce = 64

	maxBlockReadings = 1 << 14

	// A block's id is the version that made it, and then its place in that change.
	blockIndexBits = 24
)

// nothing overlaps no reading, for a read that wants only the head.
var nothing = Extent{Last: -1}

func (s *Store) SealReadings(ctx context.Context, id fleet.ScaleUnit, now time.Time) error {
	unit := s.unit(id)
	backlog, oldest, err := unit.Backlog(ctx)
	if err != nil {
		return err
	}
	least := sealSize
	if now.Sub(oldest) >= sealAge {
		least = 1
	}
	for ; backlog >= least; backlog -= sealSize {
		if err := seal(ctx, unit); err != nil {
			return err
		}
	}
	for range foldsAtOnce {
		if folded, err := fold(ctx, unit, now.Add(-foldDelay)); err != nil || !folded {
			return err
		}
	}
	return nil
}

// seal moves the oldest part of the log into blocks.
func seal(ctx context.Context, unit Unit) error {
	head, entries, err := unit.Log(ctx, Everything, sealSize)
	if err != nil || len(entries) == 0 {
		return err
	}
	c, err := head.catalog()
	if err != nil {
		return err
	}
	readings, err := decodeEntries(entries, filter{Extent: Everything})
	if err != nil {
		return err
	}

	var change Change
	for _, entry := range entries {
		change.Sealed = append(change.Sealed, entry.ID)
	}
	for band, own := range runs(readings, func(r *fleet.Reading) Band { return bandOf(r.Device) }) {
		hours := make(map[time.Time][]fleet.Reading)
		for hour, run := range runs(own, func(r *fleet.Reading) time.Time { return r.Time.Truncate(time.Hour) }) {
			hours[hour] = append(hours[hour], run...)
		}
		for hour, run := range hours {
			change.pack(run, uint8(hour.Hour()))
			c.add(dayOf(hour.UnixNano()), band)
		}
	}
	head.Seals++
	return change.commit(ctx, unit, head, c)
}

// fold merges the blocks of a few bands on one day that ended by a time, if any are left.
func fold(ctx context.Context, unit Unit, endedBy time.Time) (folded bool, err error) {
	head, c, err := readCatalog(ctx, unit)
	if err != nil {
		return false, err
	}
	for _, day := range c.days() {
		if day >= dayOf(endedBy.UnixNano()) {
			break
		}
		for group := range neighbors(c[day].unfolded.ToArray(), bandDaysAtOnce) {
			_, blocks, err := unit.Blocks(ctx, day.Extent(WholeDay).ofBands(group[0], group[len(group)-1]))
			if err != nil {
				return false, err
			}
			var change Change
			bands := byBand(blocks)
			for _, band := range group {
				if err := change.repack(bands[band]); err != nil {
					return false, err
				}
				c[day].unfolded.Remove(band)
			}
			return true, change.commit(ctx, unit, head, c)
		}
	}
	return false, nil
}

func (s *Store) PruneReadings(ctx context.Context, id fleet.ScaleUnit, before time.Time) error {
	unit := s.unit(id)
	head, c, err := readCatalog(ctx, unit)
	if err != nil {
		return err
	}
	var change Change
	for _, day := range c.days() {
		if !day.Start().Add(dayLength).After(before) {
			change.Dropped = append(change.Dropped, day)
			delete(c, day)
		}
	}
	if len(change.Dropped) == 0 {
		return nil
	}
	return change.commit(ctx, unit, head, c)
}

func readCatalog(ctx context.Context, unit Unit) (Head, catalog, error) {
	head, _, err := unit.Blocks(ctx, nothing)
	if err != nil {
		return head, nil, err
	}
	c, err := head.catalog()
	return head, c, err
}

// repack replaces one band's blocks of a day with as few as will do.
func (c *Change) repack(blocks []Block) (err error) {
	var readings []fleet.Reading
	for i, block := range blocks {
		if readings, err = appendBlock(readings, block, filter{Extent: Everything}); err != nil {
			return err
		}
		if len(readings) >= maxBlockReadings || i == len(blocks)-1 {
			c.pack(tidy(readings), WholeDay)
			readings = readings[:0]
		}
	}
	c.Removed = append(c.Removed, blocks...)
	return nil
}

// pack adds blocks for tidy readings of one band and one hour.
func (c *Change) pack(readings []fleet.Reading, hour uint8) {
	for chunk := range slices.Chunk(readings, 2*maxBlockReadings) {
		e := extentOf(chunk)
		c.Added = append(c.Added, Block{
			Day: dayOf(e.First), Hour: hour, Band: e.FirstBand,
			First: e.First, Last: e.Last, Data: encodeBlock(chunk, e.First),
		})
	}
}

// commit applies the change if head is still the unit's.
func (c *Change) commit(ctx context.Context, unit Unit, head Head, after catalog) (err error) {
	if c.Head, err = after.next(head); err != nil {
		return err
	}
	slices.SortStableFunc(c.Added, func(a, b Block) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Hour, b.Hour))
	})
	for i := range c.Added {
		c.Added[i].ID = c.Head.Version<<blockIndexBits | int64(i)
	}
	return unit.Rewrite(ctx, *c)
}

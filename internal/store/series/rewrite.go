package series

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	// rewriteBytes bounds the pieces that one change replaces, and packBytes the readings that it holds decoded.
	rewriteBytes = 16 << 20
	packBytes    = 32 << 20

	maxBlockReadings = 1 << 15
	maxBlockBytes    = 4 << 20 // decoded

	// A block's id is the version that made it, and then its place in that change.
	blockIndexBits = 24
)

// nothing overlaps no reading.
var nothing = Extent{Last: -1}

// A rewrite builds a Change from readings as they are decoded.
type rewrite struct {
	Change
	unit     unit
	head     Head // that the change follows
	catalog  catalog
	folding  bool // into blocks of a whole day
	unpacked buffer
}

func (u unit) rewrite(ctx context.Context, head Head) (*rewrite, error) {
	c, err := u.catalog(ctx, head)
	return &rewrite{unit: u, head: head, catalog: c}, err
}

// rewriteLatest begins a change of the unit as it stands.
func (u unit) rewriteLatest(ctx context.Context) (*rewrite, error) {
	head, _, err := u.Blocks(ctx, nothing)
	if err != nil {
		return nil, err
	}
	return u.rewrite(ctx, head)
}

func (w *rewrite) add(r row, fields []byte) {
	if w.unpacked.add(r, fields); w.unpacked.bytes >= packBytes {
		w.pack()
	}
}

// pack makes blocks of the readings that have been added.
func (w *rewrite) pack() {
	readings, period := tidy(w.unpacked.readings), time.Hour
	w.unpacked = buffer{readings: w.unpacked.readings[:0]}
	if w.folding {
		period = dayLength
	}
	for band, own := range runs(readings, func(r *reading.Reading) Band { return bandOf(r.Device) }) {
		periods := make(map[time.Time][]reading.Reading)
		for start, run := range runs(own, func(r *reading.Reading) time.Time { return r.Time.Truncate(period) }) {
			periods[start] = append(periods[start], run...)
		}
		for start, run := range periods {
			hour := uint8(WholeDay)
			if !w.folding {
				hour = uint8(start.Hour())
				w.catalog.add(dayOf(start.UnixNano()), band)
			}
			for len(run) > 0 {
				store.GiveWay()
				count, _ := leading(run, maxBlockReadings, maxBlockBytes)
				w.Added, run = append(w.Added, newBlock(run[:count], hour)), run[count:]
			}
		}
	}
}

// take adds a piece's readings to the change. If the piece is damaged, its bytes are kept until
// retention drops the present day, in a block that overlaps nothing and so is never read.
func take[P piece[P]](w *rewrite, p P, data []byte, visit visitor) {
	store.GiveWay()
	if p.decode(data, newFilter(Everything, nil), visit) != nil {
		w.unit.report(p)
		today := dayOf(time.Now().UnixNano())
		w.catalog.add(today, 0)
		w.Added = append(w.Added, Block{Day: today, First: nothing.First, Last: nothing.Last, Data: data})
	}
}

// commit applies the change if its head is still the unit's, and begins the next.
func (w *rewrite) commit(ctx context.Context) (err error) {
	w.pack()
	if w.Head, err = w.catalog.next(w.head); err != nil {
		return err
	}
	slices.SortStableFunc(w.Added, func(a, b Block) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Hour, b.Hour))
	})
	for i := range w.Added {
		w.Added[i].ID = w.Head.Version<<blockIndexBits | int64(i)
	}
	err = w.unit.Rewrite(ctx, w.Change)
	w.head, w.Change = w.Head, Change{}
	return err
}

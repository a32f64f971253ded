// Package budget bounds the bytes that all of a node's clients together can make it hold.
package budget

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// Small is the size up to which a request has room that larger ones cannot fill.
const Small = 8 << 10

// A Budget grants bytes in the order of asking. A scale unit may have only a share, so that one
// whose store has stopped leaves room for the others.
type Budget struct {
	small, large pool
}

type pool struct {
	all   *semaphore.Weighted
	share int64

	mu    sync.Mutex
	units map[fleet.ScaleUnit]*semaphore.Weighted
}

// New returns a budget of total bytes for large requests, and a quarter as much for small ones.
func New(total, share int64) *Budget {
	return &Budget{
		small: pool{all: semaphore.NewWeighted(total / 4), share: share / 4, units: make(map[fleet.ScaleUnit]*semaphore.Weighted)},
		large: pool{all: semaphore.NewWeighted(total), share: share, units: make(map[fleet.ScaleUnit]*semaphore.Weighted)},
	}
}

// A Grant is some bytes of a budget. The zero value is none.
type Grant struct {
	all, unit *semaphore.Weighted
	size      int64
}

// Take waits for room. A request for more than a unit's share gets all of that.
func (b *Budget) Take(ctx context.Context, unit fleet.ScaleUnit, size int) (Grant, error) {
	p := &b.large
	if size <= Small {
		p = &b.small
	}
	g := Grant{p.all, p.of(unit), min(int64(size), p.share)}
	if err := g.unit.Acquire(ctx, g.size); err != nil {
		return Grant{}, err
	}
	if err := g.all.Acquire(ctx, g.size); err != nil {
		g.unit.Release(g.size)
		return Grant{}, err
	}
	return g, nil
}

func (p *pool) of(unit fleet.ScaleUnit) *semaphore.Weighted {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.units[unit] == nil {
		p.units[unit] = semaphore.NewWeighted(p.share)
	}
	return p.units[unit]
}

// Return gives the bytes back. Call it once.
func (g Grant) Return() {
	if g.size > 0 {
		g.all.Release(g.size)
		g.unit.Release(g.size)
	}
}

// Package lockout slows the guessing of passwords, secrets and codes on one node.
package lockout

import (
	"hash/maphash"
	"net/netip"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// buckets is all the memory that a limit takes: 512 KiB. Keys share buckets by a
// hash that nobody outside can predict, and none is ever evicted, so a flood of
// made-up names cannot wipe a count.
const buckets = 1 << 16

// An allowance is a number of wrong guesses at once, and then one each interval.
type allowance struct {
	burst    time.Duration
	interval time.Duration
}

// The allowance for a name is wider than one address can use up, so that one
// stranger cannot lock its owner out.
var (
	perNameAndAddress = allowance{burst: 5, interval: time.Minute}
	perName           = allowance{burst: 30, interval: 20 * time.Second}
	perAddress        = allowance{burst: 100, interval: time.Second}
)

// A Limit counts wrong guesses of one kind. It is safe for concurrent use.
type Limit struct {
	what  string
	seed  maphash.Seed
	start time.Time

	mu sync.Mutex
	// paidUp is when each bucket will have its whole allowance again, counted from start.
	paidUp [buckets]time.Duration
}

type key struct {
	name    string
	network netip.Prefix
}

// NewLimit returns a limit on guessing what, such as "passwords".
func NewLimit(what string) *Limit {
	return &Limit{what: what, seed: maphash.MakeSeed(), start: time.Now()}
}

// Take charges for a guess before it is checked, or many at once would all pass.
// Call refund if the guess was right.
func (g *Limit) Take(name string, from netip.Addr, at time.Time) (refund func(), err error) {
	network := Network(from)
	charges := map[allowance]*time.Duration{
		perNameAndAddress: g.bucket(key{name, network}),
		perName:           g.bucket(key{name: name}),
		perAddress:        g.bucket(key{network: network}),
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	now := at.Sub(g.start)
	var wait time.Duration
	for allowed, paidUp := range charges {
		wait = max(wait, *paidUp-now-(allowed.burst-1)*allowed.interval)
	}
	if wait > 0 {
		return nil, fleet.OverLimitf("there have been too many wrong %s; try again in %v", g.what, wait.Truncate(time.Second)+time.Second)
	}
	for allowed, paidUp := range charges {
		*paidUp = max(*paidUp, now) + allowed.interval
	}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		for allowed, paidUp := range charges {
			*paidUp -= allowed.interval
		}
	}, nil
}

func (g *Limit) bucket(k key) *time.Duration {
	return &g.paidUp[maphash.Comparable(g.seed, k)%buckets]
}

// Network returns the addresses that count as one caller's. One IPv6 customer has a whole /64.
func Network(from netip.Addr) netip.Prefix {
	from = from.Unmap()
	network, _ := from.Prefix(min(from.BitLen(), 64))
	return network
}

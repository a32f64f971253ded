package people

import (
	"hash/maphash"
	"net/netip"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// guessBuckets is all the memory that the limit takes: 512 KiB. Keys share buckets
// by a hash that nobody outside can predict, and none is ever evicted, so a flood
// of made-up names cannot wipe a count.
const guessBuckets = 1 << 16

// An allowance is a number of wrong passwords at once, and then one each interval.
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

// A guessLimit slows the guessing of passwords on one node.
type guessLimit struct {
	seed  maphash.Seed
	start time.Time

	mu sync.Mutex
	// paidUp is when each bucket will have its whole allowance again, counted from start.
	paidUp [guessBuckets]time.Duration
}

type guessKey struct {
	name    string
	network netip.Prefix
}

func newGuessLimit() *guessLimit { return &guessLimit{seed: maphash.MakeSeed(), start: time.Now()} }

// take charges for a guess before it is checked, or many at once would all pass.
func (g *guessLimit) take(name string, from netip.Addr, at time.Time) (refund func(), err error) {
	from = from.Unmap()
	network, _ := from.Prefix(min(from.BitLen(), 64)) // one IPv6 customer has a whole /64
	charges := map[allowance]*time.Duration{
		perNameAndAddress: g.bucket(guessKey{name, network}),
		perName:           g.bucket(guessKey{name: name}),
		perAddress:        g.bucket(guessKey{network: network}),
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	now := at.Sub(g.start)
	var wait time.Duration
	for allowed, paidUp := range charges {
		wait = max(wait, *paidUp-now-(allowed.burst-1)*allowed.interval)
	}
	if wait > 0 {
		return nil, fleet.OverLimitf("there have been too many wrong passwords; try again in %v", wait.Truncate(time.Second)+time.Second)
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

func (g *guessLimit) bucket(key guessKey) *time.Duration {
	return &g.paidUp[maphash.Comparable(g.seed, key)%guessBuckets]
}

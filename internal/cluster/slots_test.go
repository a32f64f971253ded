package cluster_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
)

// A link is a node's way to a real store. Its answers can be held up, or fail.
type link struct {
	*store.Store
	delay atomic.Int64
	cut   atomic.Bool
}

func (l *link) Claims(ctx context.Context) (*store.Claims, error) {
	if l.cut.Load() {
		return nil, errors.New("the link is cut")
	}
	claims, err := l.Store.Claims(ctx)
	time.Sleep(time.Duration(l.delay.Swap(0)))
	return claims, err
}

func newLink(t *testing.T) *link {
	s, err := bolt.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return &link{Store: store.New(s)}
}

func below(end fleet.Slot) func(fleet.Slot) bool {
	return func(slot fleet.Slot) bool { return slot < end }
}

// claim takes the slots below end. meanwhile runs between reading the epochs and raising them.
func claim(t *testing.T, slots *cluster.Slots, end fleet.Slot, meanwhile ...func()) {
	t.Helper()
	err := slots.Claim(t.Context(), func(context.Context) (func(fleet.Slot) bool, error) {
		for _, happen := range meanwhile {
			happen()
		}
		return below(end), nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func wantCount(t *testing.T, slots *cluster.Slots, want int) {
	t.Helper()
	if got := slots.Leases().Count(); got != want {
		t.Fatalf("the node holds %d slots, want %d", got, want)
	}
}

// pass lets time go by in a synctest bubble, and all that it sets off finish.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func fired(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func TestNodeLearnsAtTheNextPollThatItsSlotsAreTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLink(t)
		a, b := cluster.New(l, "a"), cluster.New(l, "b")
		claim(t, a, 10)
		go a.Run(t.Context())
		changed := a.Changed()
		pass(2 * cluster.PollInterval)
		if fired(changed) {
			t.Fatal("a poll with no news woke the followers")
		}

		claim(t, b, 4)
		pass(cluster.PollInterval)
		wantCount(t, a, 6)
		if !fired(changed) || a.Claimant(3) != "b" || a.Claimant(4) != "a" {
			t.Errorf("signaled: %v; slots 3 and 4 are with %q and %q", fired(changed), a.Claimant(3), a.Claimant(4))
		}
	})
}

func TestOutdatedAssignmentLosesToANewerClaim(t *testing.T) {
	l := newLink(t)
	slow, quick := cluster.New(l, "slow"), cluster.New(l, "quick")
	claim(t, slow, 10, func() { claim(t, quick, 4) })
	quick.Recheck(t.Context())
	wantCount(t, slow, 6)
	wantCount(t, quick, 4)
}

func TestRestartedNodeFencesItsEarlierSelf(t *testing.T) {
	l := newLink(t)
	earlier, later := cluster.New(l, "a"), cluster.New(l, "a")
	claim(t, earlier, 10)
	later.Recheck(t.Context())
	wantCount(t, later, 0)
	claim(t, later, 10)
	earlier.Recheck(t.Context())
	wantCount(t, earlier, 0)
}

func TestLeasesLapseWithoutTheStoreAndReturnWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLink(t)
		slots := cluster.New(l, "a")
		claim(t, slots, 1)
		l.cut.Store(true)
		go slots.Run(t.Context())
		start := time.Now()
		for _, moment := range []struct {
			after        time.Duration
			leased, lost bool
		}{{time.Second - 1, true, false}, {time.Second, false, false}, {5*time.Second - 1, false, false}, {5 * time.Second, false, true}} {
			pass(time.Until(start.Add(moment.after)))
			if _, leased := slots.Lease(0); leased != moment.leased || slots.Leases().Lost(time.Now()) != moment.lost {
				t.Fatalf("leased is %v, and should be as in %+v", leased, moment)
			}
		}

		changed := slots.Changed()
		l.cut.Store(false)
		pass(cluster.PollInterval)
		if lease, leased := slots.Lease(0); !leased || lease.Epoch != 1 || !fired(changed) {
			t.Errorf("with the store back: lease %v, %v; signaled: %v", lease, leased, fired(changed))
		}
	})
}

func TestSlowAnswerIsAsOldAsItsQuestion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLink(t)
		slots := cluster.New(l, "a")
		claim(t, slots, 1)
		l.delay.Store(int64(2 * time.Second))
		slots.Recheck(t.Context())
		if _, leased := slots.Lease(0); leased {
			t.Error("an answer two seconds old renewed the lease")
		}
	})
}

func TestAnswerFromBeforeAClaimDoesNotUndoIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLink(t)
		slots := cluster.New(l, "a")
		l.delay.Store(int64(100 * time.Millisecond))
		go slots.Recheck(t.Context())
		pass(time.Millisecond)
		claim(t, slots, 10)
		pass(100 * time.Millisecond)
		wantCount(t, slots, 10)
	})
}

func TestReleasedSlotComesBackUnderANewEpoch(t *testing.T) {
	slots := cluster.New(newLink(t), "a")
	claim(t, slots, 2)
	slots.Release(below(1))
	slots.Recheck(t.Context())
	released := slots.Leases()
	wantCount(t, slots, 1)

	claim(t, slots, 2)
	if held := slots.Leases(); held.Epochs[0] != 1 || held.Epochs[1] != 2 || !held.GainedSince(released) || released.GainedSince(held) {
		t.Errorf("the epochs are %v, want 1 and 2, as a gain", held.Epochs[:2])
	}
}

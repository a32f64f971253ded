package background

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A disk takes a second for each commit. Negative items are those of senders who have gone.
type disk struct {
	mu      sync.Mutex
	broken  bool
	most    int // items in a batch, if it is set
	batches [][]int
	aside   []int
}

// Items from large on are their own size, and the others take a byte.
const poison, large = 13, 2 * smallItem

var errPoison = errors.New("unstorable")

func sizeOf(item int) int {
	if item >= large {
		return item
	}
	return 1
}

func (d *disk) setAside(_ context.Context, item int, _ error) error {
	d.aside = append(d.aside, item)
	return nil
}

func (d *disk) commit(_ context.Context, batch []int) error {
	time.Sleep(time.Second)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.broken || d.most > 0 && len(batch) > d.most {
		return errors.New("broken")
	}
	if slices.Contains(batch, poison) {
		return errPoison
	}
	d.batches = append(d.batches, slices.Clone(batch))
	return nil
}

func (d *disk) mend() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.broken = false
}

// start returns a queue that is committing the item 1, and a function that stops it.
func start(t *testing.T, d *disk, limit int) (l *GroupCommit[int], stop func()) {
	l = NewGroupCommit(GroupCommitConfig[int]{
		Size: sizeOf, QueueBytes: limit, BatchBytes: 2*large + 10, Commit: d.commit, Unstorable: errPoison, SetAside: d.setAside,
		Abandoned: func(item int) bool { return item < 0 }, Failed: func(error) {},
	})
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { l.Run(ctx) })
	l.Add(1)
	synctest.Wait()
	return l, func() {
		cancel()
		running.Wait()
	}
}

func (d *disk) expect(t *testing.T, want ...[]int) {
	t.Helper()
	if !slices.EqualFunc(d.batches, want, slices.Equal) {
		t.Errorf("committed %v, want %v", d.batches, want)
	}
}

func TestWhatComesDuringACommitJoinsTheNextEvenAtAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := new(disk)
		l, stop := start(t, d, 10)
		l.Add(2)
		l.Add(-3) // only a failure drops anything
		stop()
		d.expect(t, []int{1}, []int{2, -3})
	})
}

func TestFullQueueSlowsItsSendersAndDropsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := new(disk)
		l, stop := start(t, d, 2)
		for item := 2; item <= 4; item++ {
			l.Add(item)
		}
		stop()
		d.expect(t, []int{1}, []int{2, 3}, []int{4})
	})
}

func TestLongFailureKeepsOnlyWhatASenderStillAwaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &disk{broken: true}
		l, stop := start(t, d, 3)
		for _, item := range []int{-2, 3, -4} {
			l.Add(item)
		}
		time.Sleep(time.Minute)
		if lag := l.Lag(); lag != time.Minute {
			t.Errorf("the lag is %v, want a minute", lag)
		}
		if stall := l.Stall(); stall != time.Minute {
			t.Errorf("the stall is %v, want a minute", stall)
		}
		d.mend()
		time.Sleep(time.Minute)
		if lag := l.Lag(); lag != 0 {
			t.Errorf("the lag is %v, want none", lag)
		}
		stop()
		d.expect(t, []int{1}, []int{3})
	})
}

func TestStopGivesUpOnAFailedStoreAndFreesTheSenders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &disk{broken: true}
		l, stop := start(t, d, 1)
		l.Add(2)
		go l.Add(3) // if it never returns, the bubble deadlocks
		stop()
		d.expect(t)
	})
}

func TestBatchIsBoundedInBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := new(disk)
		l, stop := start(t, d, 10*large)
		for _, item := range []int{large, large + 1, large + 2, 2, 20 * large} {
			l.Add(item)
		}
		time.Sleep(time.Minute)
		stop()
		d.expect(t, []int{1}, []int{large, large + 1}, []int{large + 2, 2}, []int{20 * large})
	})
}

func TestSmallItemDoesNotWaitForRoomBehindLargeOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := new(disk)
		l, stop := start(t, d, large)
		for i := range 3 {
			go l.Add(large + i)
			synctest.Wait()
		}
		l.Add(2)
		time.Sleep(2500 * time.Millisecond)
		if lag, stall := l.Lag(), l.Stall(); stall >= lag || stall >= time.Second {
			t.Errorf("a queue that commits each second has the lag %v and the stall %v", lag, stall)
		}
		time.Sleep(time.Minute)
		stop()
		d.expect(t, []int{1}, []int{large, 2}, []int{large + 1}, []int{large + 2})
	})
}

func TestFailingBatchIsSplitAndOnlyWhatCanNeverBeStoredIsSetAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &disk{most: 3}
		l, stop := start(t, d, 100)
		want := []int{1}
		for item := 2; item <= 20; item++ {
			if l.Add(item); item != poison {
				want = append(want, item)
			}
		}
		time.Sleep(time.Minute)
		stop()
		if got := slices.Concat(d.batches...); !slices.Equal(got, want) || !slices.Equal(d.aside, []int{poison}) {
			t.Errorf("committed %v and set aside %v, want %v and %d", got, d.aside, want, poison)
		}
	})
}

func TestOfferCommitsWithoutRunAndRefusesWhatHasNoRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := new(disk)
		g := NewGroupCommit(GroupCommitConfig[int]{Size: sizeOf, QueueBytes: 2, BatchBytes: 2, Commit: d.commit})
		g.Offer(1)
		synctest.Wait()
		if !g.Offer(2) || !g.Offer(3) || g.Offer(4) {
			t.Error("a queue with room for two items did not take just two")
		}
		time.Sleep(time.Minute)
		g.Offer(5)
		time.Sleep(time.Minute)
		d.mu.Lock()
		defer d.mu.Unlock()
		d.expect(t, []int{1}, []int{2, 3}, []int{5})
	})
}

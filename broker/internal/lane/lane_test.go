package lane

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
	batches [][]int
}

func (d *disk) commit(_ context.Context, batch []int) error {
	time.Sleep(time.Second)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.broken {
		return errors.New("broken")
	}
	d.batches = append(d.batches, slices.Clone(batch))
	return nil
}

func (d *disk) mend() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.broken = false
}

// start returns a lane that is committing the item 1, and a function that stops it.
func start(t *testing.T, d *disk, limit int) (l *Lane[int], stop func()) {
	l = New(Config[int]{Limit: limit, Commit: d.commit, Abandoned: func(item int) bool { return item < 0 }, Failed: func(error) {}})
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

func TestFullLaneSlowsItsSendersAndDropsNothing(t *testing.T) {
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

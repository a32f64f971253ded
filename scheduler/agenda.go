package scheduler

import (
	"container/heap"
	"time"
)

// An agenda orders entries by when they next need attention.
type agenda []*entry

// put adds an entry or moves it. The zero time means at once.
func (a *agenda) put(e *entry, wake time.Time) {
	e.wake = wake
	if e.index < 0 {
		heap.Push(a, e)
	} else {
		heap.Fix(a, e.index)
	}
}

func (a *agenda) remove(e *entry) {
	if e.index >= 0 {
		heap.Remove(a, e.index)
	}
}

// takeDue removes and returns the first entry, or nil if its time has not come.
func (a *agenda) takeDue(now time.Time) *entry {
	if len(*a) == 0 || (*a)[0].wake.After(now) {
		return nil
	}
	return heap.Pop(a).(*entry)
}

// wait returns the time until the first entry is due, or limit if that is less.
func (a agenda) wait(now time.Time, limit time.Duration) time.Duration {
	if len(a) == 0 {
		return limit
	}
	return min(a[0].wake.Sub(now), limit)
}

func (a agenda) Len() int { return len(a) }

// Less breaks a tie by id, so that the jobs of a batch share the store's pages.
func (a agenda) Less(i, j int) bool {
	if order := a[i].wake.Compare(a[j].wake); order != 0 {
		return order < 0
	}
	return a[i].job.ID < a[j].job.ID
}

func (a agenda) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].index, a[j].index = i, j
}

func (a *agenda) Push(x any) {
	e := x.(*entry)
	e.index = len(*a)
	*a = append(*a, e)
}

func (a *agenda) Pop() any {
	last := len(*a) - 1
	e := (*a)[last]
	e.index, *a = -1, (*a)[:last]
	return e
}

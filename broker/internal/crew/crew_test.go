package crew

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
)

func TestEachTaskIsDoneOnce(t *testing.T) {
	const adders, each = 8, 1000
	synctest.Test(t, func(t *testing.T) {
		done := make([]int, adders*each)
		c := New(func(task int) { done[task]++ })
		for adder := range adders {
			go func() {
				for i := range each {
					c.Add(adder*each + i)
				}
			}()
		}
		synctest.Wait()
		if task := slices.IndexFunc(done, func(times int) bool { return times != 1 }); task >= 0 {
			t.Fatalf("task %d was done %d times", task, done[task])
		}
	})
}

func TestTasksThatWaitHoldUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		var quick sync.WaitGroup
		c := New(func(task func()) { task() })
		for range 2 { // the second time, all the workers are waiting already
			for range 500 {
				c.Add(func() { <-release })
			}
			quick.Add(1)
			c.Add(quick.Done)
			quick.Wait() // synctest fails a wait that cannot end
			synctest.Wait()
		}
	})
}

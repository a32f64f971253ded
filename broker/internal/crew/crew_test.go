package crew

import (
	"slices"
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
		c := New(func(task func()) { task() })
		for range 2 { // the second time, all the workers are waiting already
			for range 500 {
				c.Add(func() { <-release })
			}
			done := false
			c.Add(func() { done = true })
			if synctest.Wait(); !done {
				t.Fatal("a task is stuck behind those that wait")
			}
		}
	})
}

package workers

import (
	"slices"
	"testing"
	"testing/synctest"
)

func TestEachTaskIsDoneOnce(t *testing.T) {
	const adders, each = 8, 1000
	synctest.Test(t, func(t *testing.T) {
		done := make([]int, adders*each)
		p := NewPool(func(task int) { done[task]++ }, func() {})
		for adder := range adders {
			go func() {
				for i := range each {
					p.Add(adder*each+i, i%2 == 0)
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
		p := NewPool(func(task func()) { task() }, func() {})
		for range 2 { // the second time, all the workers are waiting already
			for range 500 {
				p.Add(func() { <-release }, false)
			}
			done := false
			p.Add(func() { done = true }, false)
			if synctest.Wait(); !done {
				t.Fatal("a task is stuck behind those that wait")
			}
		}
	})
}

func TestUrgentTasksStartFirstAndEachKindInItsOrder(t *testing.T) {
	p := &Pool[int]{standingBy: true} // so that no worker starts
	for task := range 6 {
		p.Add(task, task%2 == 1)
	}
	var started []int
	for task, ok := p.take(); ok; task, ok = p.take() {
		started = append(started, task)
	}
	if want := []int{1, 3, 5, 0, 2, 4}; !slices.Equal(started, want) {
		t.Errorf("the tasks started as %v, want %v", started, want)
	}
}

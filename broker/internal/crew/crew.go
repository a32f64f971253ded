// Package crew does many short tasks on a few goroutines, yet lets any of them wait without holding up the rest.
package crew

import "sync"

// A Crew starts tasks in the order of their arrival, but the urgent ones before all others.
//
// While a task is queued, one more goroutine always stands by, started but not yet
// scheduled. It gets its turn when a core is free, which is when a worker waits. So
// a burst of tasks that do not wait shares a goroutine for each core, and their grown stacks.
type Crew[T any] struct {
	do      func(T)
	giveWay func()

	mu              sync.Mutex
	urgent, routine []T
	standingBy      bool
}

// backlog is how many routine tasks make bulk work.
const backlog = 64

// New returns a crew that calls giveWay, which may pause, before each task of a routine backlog.
func New[T any](do func(T), giveWay func()) *Crew[T] { return &Crew[T]{do: do, giveWay: giveWay} }

// Add queues a task, and never waits. The caller bounds the queue.
func (c *Crew[T]) Add(task T, urgent bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if urgent {
		c.urgent = append(c.urgent, task)
	} else {
		c.routine = append(c.routine, task)
	}
	c.standBy()
}

func (c *Crew[T]) standBy() {
	if len(c.urgent)+len(c.routine) > 0 && !c.standingBy {
		c.standingBy = true
		go c.work()
	}
}

func (c *Crew[T]) work() {
	c.mu.Lock()
	c.standingBy = false
	c.mu.Unlock()
	for task, ok := c.take(); ok; task, ok = c.take() {
		c.do(task)
	}
}

func (c *Crew[T]) take() (task T, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.urgent) == 0 && len(c.routine) > backlog {
		c.mu.Unlock()
		c.giveWay()
		c.mu.Lock()
	}
	queue := &c.urgent
	if len(*queue) == 0 {
		queue = &c.routine
	}
	if len(*queue) == 0 {
		return task, false
	}
	task = (*queue)[0]
	clear((*queue)[:1])
	*queue = (*queue)[1:]
	c.standBy()
	return task, true
}

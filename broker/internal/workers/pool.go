// Package workers does many short tasks on a few goroutines, yet lets any of them wait without holding up the rest.
package workers

import "sync"

// A Pool starts tasks in the order of their arrival, but the urgent ones before all others.
//
// While a task is queued, one more goroutine always stands by, started but not yet
// scheduled. It gets its turn when a core is free, which is when a worker waits. So
// a burst of tasks that do not wait shares a goroutine for each core, and their grown stacks.
type Pool[T any] struct {
	do      func(T)
	giveWay func()

	mu              sync.Mutex
	urgent, routine []T
	standingBy      bool
}

// backlog is how many routine tasks make bulk work.
const backlog = 64

// NewPool returns a pool that calls giveWay, which may pause, before each task of a routine backlog.
func NewPool[T any](do func(T), giveWay func()) *Pool[T] { return &Pool[T]{do: do, giveWay: giveWay} }

// Add queues a task, and never waits. The caller bounds the queue.
func (p *Pool[T]) Add(task T, urgent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if urgent {
		p.urgent = append(p.urgent, task)
	} else {
		p.routine = append(p.routine, task)
	}
	p.standBy()
}

func (p *Pool[T]) standBy() {
	if len(p.urgent)+len(p.routine) > 0 && !p.standingBy {
		p.standingBy = true
		go p.work()
	}
}

func (p *Pool[T]) work() {
	p.mu.Lock()
	p.standingBy = false
	p.mu.Unlock()
	for task, ok := p.take(); ok; task, ok = p.take() {
		p.do(task)
	}
}

func (p *Pool[T]) take() (task T, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.urgent) == 0 && len(p.routine) > backlog {
		p.mu.Unlock()
		p.giveWay()
		p.mu.Lock()
	}
	queue := &p.urgent
	if len(*queue) == 0 {
		queue = &p.routine
	}
	if len(*queue) == 0 {
		return task, false
	}
	task = (*queue)[0]
	clear((*queue)[:1])
	*queue = (*queue)[1:]
	p.standBy()
	return task, true
}

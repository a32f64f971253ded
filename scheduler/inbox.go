package scheduler

import (
	"sync"

	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

// An inbox carries runs from their executions to the owner. It keeps only the
// latest word of each, so it never blocks and never outgrows the executions.
type inbox struct {
	filled chan struct{}

	mu   sync.Mutex
	runs map[string]job.Run
}

func newInbox() inbox { return inbox{filled: make(chan struct{}, 1)} }

func (i *inbox) put(run job.Run) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.runs == nil {
		i.runs = map[string]job.Run{}
	}
	i.runs[run.ID] = run
	select {
	case i.filled <- struct{}{}:
	default:
	}
}

func (i *inbox) take() map[string]job.Run {
	i.mu.Lock()
	defer i.mu.Unlock()
	runs := i.runs
	i.runs = nil
	return runs
}

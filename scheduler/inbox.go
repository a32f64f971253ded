package scheduler

import (
	"sync"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

// An inbox carries runs from their executions to the owner. It keeps only the
// latest word of each, so it never blocks and never outgrows the executions.
type inbox struct {
	filled background.Wakeup

	mu   sync.Mutex
	runs map[string]job.Run
}

func newInbox() inbox { return inbox{filled: background.NewWakeup()} }

func (i *inbox) put(run job.Run) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.runs == nil {
		i.runs = map[string]job.Run{}
	}
	i.runs[run.ID] = run
	i.filled.Wake()
}

func (i *inbox) take() map[string]job.Run {
	i.mu.Lock()
	defer i.mu.Unlock()
	runs := i.runs
	i.runs = nil
	return runs
}

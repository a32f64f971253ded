package scheduler

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

// maxUndoBytes bounds the old values that a run keeps for its retries.
const maxUndoBytes = 16 << 20

// scriptState is a job's values, written under the lease of one run.
type scriptState struct {
	store    *store.Store
	job      string
	lease    fleet.Lease
	undoable bool // the run may be retried

	mu        sync.Mutex
	undo      map[string]json.RawMessage // each written key's earlier value, nil if it had none
	undoBytes int
}

func (s *scriptState) Get(ctx context.Context, key string) (json.RawMessage, error) {
	return s.store.JobValue(ctx, s.job, key)
}

func (s *scriptState) Set(ctx context.Context, key string, value json.RawMessage) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.undo[key]; s.undoable && !known {
		old, err := s.Get(ctx, key)
		if err != nil {
			return err
		}
		if s.undoBytes+len(old) > maxUndoBytes {
			return fmt.Errorf("a job with retries may overwrite %d MiB of state in a run; keep larger data in a database", maxUndoBytes>>20)
		}
		s.undo[key], s.undoBytes = old, s.undoBytes+len(old)
	}
	return s.store.SaveJobValue(ctx, s.lease, s.job, key, value)
}

// rewind takes back what earlier attempts wrote.
func (s *scriptState) rewind(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, old := range s.undo {
		if err := s.store.SaveJobValue(ctx, s.lease, s.job, key, old); err != nil {
			return fmt.Errorf("putting back the state that the first attempt saw: %w", err)
		}
		delete(s.undo, key)
		s.undoBytes -= len(old)
	}
	return nil
}

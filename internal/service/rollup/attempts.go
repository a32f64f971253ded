package rollup

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

// restFactor is how many times as long as some work took it is then left alone,
// so that neither heavy work nor a store that times out fills a loop's time.
const restFactor = 4

const restAfterPanic = 4 * time.Minute // within one alert

// attempts runs one loop's tasks, so that one that keeps failing is logged once
// and holds up no other.
type attempts struct {
	*Service
	retryAt map[string]time.Time // by failing task
}

func (s *Service) newAttempts() *attempts {
	return &attempts{s, make(map[string]time.Time)}
}

// try reports whether the work was done.
func (a *attempts) try(ctx context.Context, task string, work func() error) bool {
	began := time.Now()
	retryAt, failing := a.retryAt[task]
	if began.Before(retryAt) || ctx.Err() != nil {
		return false
	}
	defer func() {
		// What is stored would cause the same panic at every start, and take commands down with it.
		if fault := recover(); fault != nil {
			a.retryAt[task] = time.Now().Add(restAfterPanic)
			err := a.alert(ctx, task, fmt.Sprintf("cannot %s (%v); it is tried again every %.0f minutes, and the server's log has the stack to report", task, fault, restAfterPanic.Minutes()))
			a.config.Log.Error("panic", "task", task, "fault", fault, "stack", string(debug.Stack()), "alert_error", err)
		}
	}()
	switch err := work(); {
	case err == nil:
		if failing {
			a.config.Log.Info("working again", "task", task)
			delete(a.retryAt, task)
		}
		return true
	case ctx.Err() != nil, errors.Is(err, store.ErrStale), errors.Is(err, store.ErrFenced): // stopping, or another node got there first
	default:
		if !failing {
			a.config.Log.Error("failed; will keep trying", "task", task, "error", err)
		}
		a.retryAt[task] = time.Now().Add(restFactor * time.Since(began))
	}
	return false
}

func unitTask(verb string, unit fleet.ScaleUnit) string {
	return fmt.Sprintf("%s scale unit %d", verb, unit)
}

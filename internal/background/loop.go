// Package background has the parts of which work that nobody waits for is made: a loop, a log
// of its failures, wake-up calls, and a group commit. It knows nothing of what the work is.
package background

import (
	"context"
	"log/slog"
	"reflect"
	"time"
)

// Changed returns a channel that delivers, or closes, at the next change of something.
type Changed = func() <-chan struct{}

// Rounds repeats a loop's body until ctx ends: at once, and then at each interval or change.
// A change during one round brings on the next.
func Rounds(ctx context.Context, interval time.Duration, changes ...Changed) func(yield func() bool) {
	return func(yield func() bool) {
		ends := []reflect.SelectCase{receive(ctx.Done()), receive(time.Tick(interval))}
		for ctx.Err() == nil {
			ends = ends[:2]
			for _, changed := range changes {
				ends = append(ends, receive(changed()))
			}
			if !yield() {
				return
			}
			reflect.Select(ends)
		}
	}
}

func receive[T any](c <-chan T) reflect.SelectCase {
	return reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(c)}
}

// Ticks is Rounds without the round that comes at once.
func Ticks(ctx context.Context, interval time.Duration, changes ...Changed) func(yield func() bool) {
	return func(yield func() bool) {
		started := false
		for range Rounds(ctx, interval, changes...) {
			if started && !yield() {
				return
			}
			started = true
		}
	}
}

// Sleep reports whether ctx outlasted the wait, which wake, if it is not nil, may cut short.
func Sleep(ctx context.Context, length time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(length):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// A FailureLog tells of the start and the end of a run of failures, rather than of each one.
type FailureLog struct {
	Failed    func(error)
	Recovered func() // may be nil
	failing   bool
}

// LogFailures returns a FailureLog that logs the first failure of each run as an error.
func LogFailures(log *slog.Logger, message string) *FailureLog {
	return &FailureLog{Failed: func(err error) { log.Error(message, "error", err) }}
}

// Note takes the outcome of a round. One that the end of ctx may have cut short is not told of.
func (l *FailureLog) Note(ctx context.Context, err error) {
	switch {
	case ctx.Err() != nil:
	case err != nil && !l.failing:
		l.Failed(err)
	case err == nil && l.failing && l.Recovered != nil:
		l.Recovered()
	}
	l.failing = err != nil
}

// Repeat returns work that does a chore at each tick until its context ends, and logs when that starts to fail.
func Repeat(log *slog.Logger, what string, interval time.Duration, chore func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		failures := LogFailures(log, "cannot "+what+"; still trying")
		for range Ticks(ctx, interval) {
			failures.Note(ctx, chore(ctx))
		}
		return nil
	}
}

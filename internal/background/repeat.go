package background

import (
	"context"
	"log/slog"
	"time"
)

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

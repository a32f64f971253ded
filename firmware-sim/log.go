package sim

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/time/rate"
)

// sampled returns a logger that passes a few records and then one every five
// seconds. When the server goes away, every unit has the same thing to say.
func sampled(log *slog.Logger) *slog.Logger {
	return slog.New(sampler{log.Handler(), rate.NewLimiter(rate.Every(5*time.Second), 3)})
}

type sampler struct {
	slog.Handler
	limit *rate.Limiter
}

func (s sampler) Handle(ctx context.Context, r slog.Record) error {
	if !s.limit.Allow() {
		return nil
	}
	return s.Handler.Handle(ctx, r)
}

func (s sampler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return sampler{s.Handler.WithAttrs(attrs), s.limit}
}

package rest

import (
	"context"
	"io"
	"net/http"
	"runtime"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/sync/semaphore"

	"github.com/kingfleet/kingfleet/internal/api"
)

const (
	// A query that has run for slowAfter probably waits for a store or its client, and makes way for the next.
	slowAfter = time.Second

	maxQueriesOfRoute = 32
	maxWaitForTurn    = 10 * time.Second

	// maxWriteStall is how long a client may leave an answer, which we hold meanwhile, untaken.
	maxWriteStall = 30 * time.Second
)

// A queryLimiter runs a few queries of one route at a time. However many people ask, that bounds
// memory and leaves cores to commands; and a route that is in demand holds up no other.
type queryLimiter struct{ running, fresh *semaphore.Weighted }

func newQueryLimiter() *queryLimiter {
	return &queryLimiter{semaphore.NewWeighted(maxQueriesOfRoute), semaphore.NewWeighted(int64(max(2, runtime.GOMAXPROCS(0)/2)))}
}

func (l *queryLimiter) admit(ctx huma.Context, next func(huma.Context)) {
	_, w := humago.Unwrap(ctx)
	leave, err := l.enter(ctx.Context())
	if err != nil {
		WriteProblem(w, api.NewProblem(http.StatusServiceUnavailable, "too many ask this of the node at once; try again shortly"))
		return
	}
	defer leave()
	next(impatientAnswer{ctx, w})
}

func (l *queryLimiter) enter(ctx context.Context) (leave func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, maxWaitForTurn)
	defer cancel()
	if err := l.running.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if err := l.fresh.Acquire(ctx, 1); err != nil {
		l.running.Release(1)
		return nil, err
	}
	aging := time.AfterFunc(slowAfter, func() { l.fresh.Release(1) })
	return func() {
		if aging.Stop() {
			l.fresh.Release(1)
		}
		l.running.Release(1)
	}, nil
}

type humaContext = huma.Context // which has a method named Context, and so cannot be embedded by that name

// An impatientAnswer gives each write a deadline.
type impatientAnswer struct {
	humaContext
	w http.ResponseWriter
}

func (a impatientAnswer) Unwrap() huma.Context  { return a.humaContext }
func (a impatientAnswer) BodyWriter() io.Writer { return a }

func (a impatientAnswer) Write(p []byte) (int, error) {
	_ = http.NewResponseController(a.w).SetWriteDeadline(time.Now().Add(maxWriteStall)) // a watch's look has no connection
	return a.w.Write(p)
}

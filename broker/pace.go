package broker

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// A pacer limits the rate of each caller that has no connection in which to keep
// a limiter. It remembers only those who have called lately.
type pacer[K comparable] struct {
	limit rate.Limit
	burst int

	mu       sync.Mutex
	limiters map[K]*rate.Limiter
	sweptAt  time.Time
}

func newPacer[K comparable](limit rate.Limit, burst int) *pacer[K] {
	return &pacer[K]{limit: limit, burst: burst, limiters: make(map[K]*rate.Limiter)}
}

func (p *pacer[K]) allow(caller K) bool { return p.limiter(caller).Allow() }

// wait slows a caller, and refuses one that is so far ahead that it would wait long.
func (p *pacer[K]) wait(ctx context.Context, caller K) error {
	ctx, cancel := context.WithTimeout(ctx, maxPaceWait)
	defer cancel()
	if p.limiter(caller).Wait(ctx) != nil {
		return fleet.OverLimitf("the device makes over %v requests a second; send this one again shortly, and put many readings in one array", p.limit)
	}
	return nil
}

func (p *pacer[K]) limiter(caller K) *rate.Limiter {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := time.Now(); now.Sub(p.sweptAt) > time.Second {
		p.sweptAt = now
		maps.DeleteFunc(p.limiters, func(_ K, l *rate.Limiter) bool { return l.TokensAt(now) >= float64(p.burst) })
	}
	l, ok := p.limiters[caller]
	if !ok {
		l = rate.NewLimiter(p.limit, p.burst)
		p.limiters[caller] = l
	}
	return l
}

package ratelimit

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A Pacer limits the rate of each caller that has no connection in which to keep
// a limiter. It remembers only those who have called lately.
type Pacer[K comparable] struct {
	limit rate.Limit
	burst int

	mu       sync.Mutex
	limiters map[K]*rate.Limiter
	sweptAt  time.Time
}

func NewPacer[K comparable](limit rate.Limit, burst int) *Pacer[K] {
	return &Pacer[K]{limit: limit, burst: burst, limiters: make(map[K]*rate.Limiter)}
}

func (p *Pacer[K]) Allow(caller K) bool { return p.limiter(caller).Allow() }

// Wait fails at once if the caller is so far ahead that its turn comes after ctx's deadline.
func (p *Pacer[K]) Wait(ctx context.Context, caller K) error { return p.limiter(caller).Wait(ctx) }

func (p *Pacer[K]) limiter(caller K) *rate.Limiter {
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

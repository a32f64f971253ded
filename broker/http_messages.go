package broker

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/kingfleet/kingfleet/broker/internal/budget"
	"github.com/kingfleet/kingfleet/broker/internal/ratelimit"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// A post is a message over HTTP that waits for its commit.
type post struct {
	stored chan struct{}
	ctx    context.Context
	fenced func() bool
}

func (p *post) settle()    { close(p.stored) }
func (p *post) gone() bool { return p.ctx.Err() != nil || p.fenced != nil && p.fenced() }

func (b *Broker) postReadings(r *request) error {
	if err := r.require(device.ScopeSend); err != nil {
		return err
	}
	readings := ratelimit.CountReadings(r.body)
	if err := b.paceBody(r, readings); err != nil {
		return err
	}
	var room budget.Grant
	if weight := weightOf(r.body, readings); weight > ownShare {
		ctx, cancel := context.WithTimeout(r.Context(), commitTimeout)
		defer cancel()
		var err error
		if room, err = b.parsed.Take(ctx, r.device.ScaleUnit, weight); err != nil {
			return err
		}
	}
	return r.commit(&post{}, func(from sender) error { return b.takeReadings(r.device, r.body, room, from) })
}

func (b *Broker) postReply(r *request) error {
	if err := r.require(device.ScopeListen); err != nil {
		return err
	}
	return b.atOwner(r, func(lease fleet.Lease) error {
		if err := b.paceBody(r, 0); err != nil {
			return err
		}
		p := &post{fenced: func() bool { return !b.ownsLease(lease, time.Now()) }}
		return r.commit(p, func(from sender) error { return b.takeReply(r.device, lease, r.body, from) })
	})
}

// paceBody slows a device that is over its quota, and refuses one that would wait long.
func (b *Broker) paceBody(r *request, readings int) error {
	cost := ratelimit.CostOf(r.body, readings)
	if cost == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), maxPaceWait)
	defer cancel()
	wait, err := b.spend(func() context.Context { return ctx }, r.device, cost, 0)
	if err != nil {
		r.w.Header().Set("Retry-After", strconv.Itoa(int(wait/time.Second)+1))
		return fleet.OverLimitf("the device sends over %d readings or %d KiB a second; send this again after Retry-After", ratelimit.ReadingsPerSecond, ratelimit.BytesPerSecond>>10)
	}
	return nil
}

// commit answers only once all that take understood is stored.
func (r *request) commit(p *post, take func(sender) error) error {
	ctx, cancel := context.WithTimeout(r.Context(), commitTimeout)
	defer cancel()
	p.ctx, p.stored = ctx, make(chan struct{})
	unreadable := take(p)
	select {
	case <-p.stored:
	case <-ctx.Done():
		return ctx.Err()
	}
	if unreadable != nil {
		return fleet.Invalidf("%v", unreadable)
	}
	r.w.WriteHeader(http.StatusNoContent)
	return nil
}

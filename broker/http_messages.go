package broker

import (
	"context"
	"net/http"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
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
	if err := r.require(fleet.ScopeSend); err != nil {
		return err
	}
	return r.commit(&post{}, func(from sender) error { return b.takeReadings(r.device, r.body, from) })
}

func (b *Broker) postReply(r *request) error {
	if err := r.require(fleet.ScopeListen); err != nil {
		return err
	}
	return b.atOwner(r, func(lease fleet.Lease) error {
		p := &post{fenced: func() bool { return !b.holds(lease, time.Now()) }}
		return r.commit(p, func(from sender) error { return b.takeReply(r.device, lease, r.body, from) })
	})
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

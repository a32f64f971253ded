package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"
)

const (
	// trustFor is how long after the server sent a command it is passed on
	// unchecked. The server sends no word when it withdraws one that is not timed.
	trustFor = 500 * time.Millisecond

	// checkTimeout bounds the wait for a SUBACK, and resendGrace that for the commands behind it.
	checkTimeout = 5 * time.Second
	resendGrace  = 300 * time.Millisecond

	// transferTimeout is how long a device has to fetch all the blocks of an offer.
	transferTimeout = 10 * time.Second
)

// An offer is the commands that a device may be given at one moment.
type offer struct {
	letters []letter
	made    time.Time
}

// receive acknowledges every command at once, or a sleeping device's window would
// fill. The server still sends it again at each subscription, until the reply.
func (g *gateway) receive(id string, payload []byte) bool {
	l := letter{payload: payload, received: time.Now()}
	err := json.Unmarshal(payload, &l)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field == "params" {
		err = nil // they need not be an object
	}
	if d := g.devices[id]; err != nil || l.ID == "" || d == nil {
		g.log.Warn("ignored a command that cannot be read", "device", id, "error", err)
	} else {
		if !l.SentAt.IsZero() {
			g.clock.Observe(l.SentAt)
		}
		d.put(l)
	}
	return true
}

// offer returns only what the server has just sent, and so what still stands.
func (g *gateway) offer(ctx context.Context, d *device, afresh bool) offer {
	d.offering.Lock()
	defer d.offering.Unlock()
	if expected, needed := d.beginCheck(time.Now(), afresh); needed && !g.check(ctx, d, expected) {
		d.failCheck()
	}
	letters, _ := d.watch()
	now := g.clock.Now()
	d.offered = offer{made: time.Now(), letters: slices.DeleteFunc(letters, func(l letter) bool {
		return !l.ExpiresAt.IsZero() && !now.Before(l.ExpiresAt)
	})}
	return d.offered
}

// continuedOffer is for the blocks after the first, which must come from the same list.
func (g *gateway) continuedOffer(ctx context.Context, d *device) offer {
	d.offering.Lock()
	o := d.offered
	d.offering.Unlock()
	if time.Since(o.made) > transferTimeout {
		return g.offer(ctx, d, false)
	}
	return o
}

// check subscribes again, at which the server sends all that the device is owed.
// It reports whether the server answered.
func (g *gateway) check(ctx context.Context, d *device, expected int) bool {
	s := g.session.Load()
	if s == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if _, err := s.Subscribe(ctx, d.ID); err != nil {
		return false
	}
	grace := time.After(resendGrace)
	for {
		letters, changed := d.watch()
		if len(letters) >= expected {
			return true
		}
		select {
		case <-changed:
		case <-grace:
			return true
		}
	}
}

func (o offer) json() []byte {
	body := []byte(`{"items":[`)
	for i, l := range o.letters {
		if i > 0 {
			body = append(body, ',')
		}
		body = append(body, l.payload...)
	}
	return append(body, "]}"...)
}

// lacks reports whether there is a command in letters that is not in o.
func (o offer) lacks(letters []letter) bool {
	return slices.ContainsFunc(letters, func(l letter) bool {
		return !slices.ContainsFunc(o.letters, func(other letter) bool { return other.ID == l.ID })
	})
}

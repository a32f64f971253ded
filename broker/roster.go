package broker

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/broker/internal/mailbox"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// The roster holds who is logged in, and each online device's one session.
type roster struct {
	mu       sync.RWMutex
	clients  map[seat]*client
	sessions []*session // by device number
	online   *roaring.Bitmap
}

// A seat takes one client. A device has a second one for a token that only sends,
// so that one of its programs can report while another listens.
type seat struct {
	device    fleet.DeviceNumber
	onlySends bool
}

func (c *client) seat() seat { return seat{c.device.Number, !c.pass.Allows(device.ScopeListen)} }

func newRoster() *roster {
	return &roster{clients: make(map[seat]*client), online: roaring.New()}
}

// add ends and returns the client that had the seat, if one had.
func (r *roster) add(c *client) (earlier *client) {
	r.mu.Lock()
	defer r.mu.Unlock()
	seat := c.seat()
	if earlier = r.clients[seat]; earlier != nil {
		earlier.end(errTakenOver)
	}
	r.clients[seat] = c
	if !seat.onlySends {
		r.attachLocked(c, c.device) // a gateway's own session gets no mail, but shows it online
	}
	return earlier
}

// attach returns a client's session for a device, and marks the device online.
func (r *roster) attach(c *client, device *device.Device) *session {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.clients[c.seat()] != c { // taken over, and about to notice
		return &session{client: c, Box: mailbox.Box{Device: device}}
	}
	return r.attachLocked(c, device)
}

func (r *roster) attachLocked(c *client, device *device.Device) *session {
	if short := int(device.Number) + 1 - len(r.sessions); short > 0 {
		r.sessions = append(r.sessions, make([]*session, short)...)
	}
	r.online.Add(device.Number)
	if s := r.sessions[device.Number]; s != nil {
		if s.client == c {
			return s
		}
		s.client.end(errReassigned) // unless it has ended already
	}
	s := &session{client: c, Box: mailbox.Box{Device: device}}
	r.sessions[device.Number] = s
	c.sessions = append(c.sessions, s)
	return s
}

// markOffline is for a device whose gateway has unsubscribed from it.
func (r *roster) markOffline(s *session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sessions[s.Device.Number] == s {
		r.online.Remove(s.Device.Number)
	}
}

func (r *roster) remove(c *client) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.clients[c.seat()] == c {
		delete(r.clients, c.seat())
	}
	for _, s := range c.sessions {
		if number := s.Device.Number; r.sessions[number] == s {
			r.sessions[number] = nil
			r.online.Remove(number)
		}
	}
	c.sessions = nil
}

func (r *roster) loggedInAs(device fleet.DeviceNumber) (clients []*client) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, onlySends := range [...]bool{false, true} {
		if c, ok := r.clients[seat{device, onlySends}]; ok {
			clients = append(clients, c)
		}
	}
	return clients
}

func (r *roster) session(device fleet.DeviceNumber) *session {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if int(device) < len(r.sessions) {
		return r.sessions[device]
	}
	return nil
}

// appendSessions appends the sessions of those devices that still have one. They must have been online.
func (r *roster) appendSessions(sessions []*session, devices []fleet.DeviceNumber) []*session {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, device := range devices {
		if s := r.sessions[device]; s != nil {
			sessions = append(sessions, s)
		}
	}
	return sessions
}

// among returns those of the devices that are online.
func (r *roster) among(devices *roaring.Bitmap) *roaring.Bitmap {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return roaring.And(devices, r.online)
}

func (r *roster) all() []*client {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Collect(maps.Values(r.clients))
}

func (r *roster) numbers() *roaring.Bitmap {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.online.Clone()
}

// savePresence writes who is online, and the traces, until ctx ends and once more then.
// Its first write clears what an earlier process of this node left. That waits for the
// node's first slots, since until then its name may be another's.
func (b *Broker) savePresence(ctx context.Context) {
	for changed := b.config.Slots.Changed(); b.config.Slots.Holdings().Count() == 0; changed = b.config.Slots.Changed() {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
	b.traces.Save(ctx, func(ctx context.Context, events []device.TraceEvent) error {
		return b.config.Store.SavePresence(ctx, b.config.Node, b.roster.numbers(), events)
	})
}

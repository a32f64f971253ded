package broker

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/broker/internal/mailbox"
	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// The clientTable has who is logged in, and each online device's one session.
type clientTable struct {
	mu       sync.RWMutex
	clients  map[clientKey]*client
	sessions []*session // by device number
	online   *roaring.Bitmap
	touch    func(fleet.DeviceNumber) // is told of each device that comes or goes
}

// A clientKey names one client. A device has a second one for a token that only sends,
// so that one of its programs can report while another listens.
type clientKey struct {
	device    fleet.DeviceNumber
	onlySends bool
}

func (c *client) key() clientKey {
	return clientKey{c.device.Number, !c.credential.Allows(device.ScopeListen)}
}

func newClientTable(touch func(fleet.DeviceNumber)) *clientTable {
	return &clientTable{clients: make(map[clientKey]*client), online: roaring.New(), touch: touch}
}

// add ends and returns the client that had the key, if one had.
func (t *clientTable) add(c *client) (earlier *client) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := c.key()
	if earlier = t.clients[key]; earlier != nil {
		earlier.end(errTakenOver)
	}
	t.clients[key] = c
	if key.onlySends {
		t.touch(key.device)
	} else {
		t.attachLocked(c, c.device) // a gateway's own session gets no mail, but shows it online
	}
	return earlier
}

// attach returns a client's session for a device, and marks the device online.
func (t *clientTable) attach(c *client, device *device.Device) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.clients[c.key()] != c { // taken over, and about to notice
		return &session{client: c, Box: mailbox.Box{Device: device}}
	}
	return t.attachLocked(c, device)
}

func (t *clientTable) attachLocked(c *client, device *device.Device) *session {
	if short := int(device.Number) + 1 - len(t.sessions); short > 0 {
		t.sessions = append(t.sessions, make([]*session, short)...)
	}
	t.online.Add(device.Number)
	t.touch(device.Number)
	if s := t.sessions[device.Number]; s != nil {
		if s.client == c {
			return s
		}
		s.client.end(errReassigned) // unless it has ended already
	}
	s := &session{client: c, Box: mailbox.Box{Device: device}}
	t.sessions[device.Number] = s
	c.sessions = append(c.sessions, s)
	return s
}

// markOffline is for a device whose gateway has unsubscribed from it.
func (t *clientTable) markOffline(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sessions[s.Device.Number] == s {
		t.online.Remove(s.Device.Number)
		t.touch(s.Device.Number)
	}
}

func (t *clientTable) remove(c *client) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.clients[c.key()] == c {
		delete(t.clients, c.key())
	}
	for _, s := range c.sessions {
		if number := s.Device.Number; t.sessions[number] == s {
			t.sessions[number] = nil
			if t.online.CheckedRemove(number) {
				t.touch(number)
			}
		}
	}
	c.sessions = nil
}

func (t *clientTable) loggedInAs(device fleet.DeviceNumber) (clients []*client) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, onlySends := range [...]bool{false, true} {
		if c, ok := t.clients[clientKey{device, onlySends}]; ok {
			clients = append(clients, c)
		}
	}
	return clients
}

func (t *clientTable) session(device fleet.DeviceNumber) *session {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if int(device) < len(t.sessions) {
		return t.sessions[device]
	}
	return nil
}

// appendSessions appends the sessions of those devices that still have one. They must have been online.
func (t *clientTable) appendSessions(sessions []*session, devices []fleet.DeviceNumber) []*session {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, device := range devices {
		if s := t.sessions[device]; s != nil {
			sessions = append(sessions, s)
		}
	}
	return sessions
}

// among returns those of the devices that are online.
func (t *clientTable) among(devices *roaring.Bitmap) *roaring.Bitmap {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return roaring.And(devices, t.online)
}

func (t *clientTable) all() []*client {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Collect(maps.Values(t.clients))
}

func (t *clientTable) numbers() *roaring.Bitmap {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.online.Clone()
}

// touchInterval is how old the last_seen of a device gets while it is connected and silent.
const touchInterval = 5 * time.Minute

func (b *Broker) touchConnected(ctx context.Context) {
	for range background.Ticks(ctx, touchInterval) {
		for number := range roaring.Values(b.clients.numbers()) {
			b.clients.touch(number)
		}
	}
}

// savePresence writes who is online, and the traces, until ctx ends and once more then.
// Its first write clears what an earlier process of this node left. That waits for the
// node's first slots, since until then its name may be another's.
func (b *Broker) savePresence(ctx context.Context) {
	for changed := b.config.Slots.Changed(); b.config.Slots.Leases().Count() == 0; changed = b.config.Slots.Changed() {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
	b.traces.Save(ctx, func(ctx context.Context, events []device.TraceEvent) error {
		return b.config.Store.SavePresence(ctx, b.config.Node, b.clients.numbers(), events)
	})
}

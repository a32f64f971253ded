package broker

import (
	"maps"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// The roster holds each connected device's one connection.
type roster struct {
	mu     sync.RWMutex
	conns  map[fleet.DeviceNumber]*conn
	online *roaring.Bitmap
}

func newRoster() *roster {
	return &roster{conns: make(map[fleet.DeviceNumber]*conn), online: roaring.New()}
}

// add ends the device's earlier connection, if it has one.
func (r *roster) add(c *conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if earlier, ok := r.conns[c.device.Number]; ok {
		earlier.end(errTakenOver)
	}
	r.conns[c.device.Number] = c
	r.online.Add(c.device.Number)
}

func (r *roster) remove(c *conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conns[c.device.Number] == c {
		delete(r.conns, c.device.Number)
		r.online.Remove(c.device.Number)
	}
}

func (r *roster) find(device fleet.DeviceNumber) *conn {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.conns[device]
}

// among returns the connections of those devices that are online.
func (r *roster) among(devices *roaring.Bitmap) []*conn {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var conns []*conn
	for device := range roaring.Values(roaring.And(devices, r.online)) {
		conns = append(conns, r.conns[device])
	}
	return conns
}

func (r *roster) all() []*conn {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Collect(maps.Values(r.conns))
}

func (r *roster) numbers() *roaring.Bitmap {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.online.Clone()
}

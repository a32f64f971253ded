// Package settings takes lasting settings back: on a person's undo, and when a home becomes
// exempt. It works out each device's own value, and leaves it to the guard who may be sent that.
package settings

import (
	"context"
	"iter"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/store"
)

type commandStore interface {
	Command(ctx context.Context, id string) (*command.Record, error)
	CommandsByTrait(ctx context.Context, query store.TraitQuery) ([]*command.Record, error)
	Online(ctx context.Context) (*roaring.Bitmap, error)
	WriteAudit(ctx context.Context) error
}

// A Service keeps no state: what it has done shows in the commands, so all its work may be repeated.
type Service struct {
	Control  *control.Control
	Registry *registry.Registry
	Store    commandStore
	Readings store.Readings
}

// order waits for an offline device as long as a command can, since the setting that it takes back has no end.
func order(value command.Setting, target fleet.Target, priority command.Priority, by access.Actor, devices *roaring.Bitmap) control.Order {
	request := value.Request()
	request.Target, request.Priority, request.TTL = target, priority, new(fleet.Duration(command.MaxLifetime))
	return control.Order{Request: request, By: by, Audience: devices}
}

// groups sorts devices by a key.
type groups[K comparable] map[K]*roaring.Bitmap

func (g groups[K]) of(key K) *roaring.Bitmap {
	if g[key] == nil {
		g[key] = roaring.New()
	}
	return g[key]
}

// chunks yields devices in order, at most size at a time.
func chunks(devices *roaring.Bitmap, size int) iter.Seq[*roaring.Bitmap] {
	return func(yield func(*roaring.Bitmap) bool) {
		numbers, rest := make([]fleet.DeviceNumber, min(uint64(size), devices.GetCardinality())), devices.ManyIterator()
		for n := rest.NextMany(numbers); n > 0; n = rest.NextMany(numbers) {
			if !yield(roaring.BitmapOf(numbers[:n]...)) {
				return
			}
		}
	}
}

// IDs returns the ids of the first few of some devices.
func (s Service) IDs(devices *roaring.Bitmap, most int) []string {
	ids := []string{}
	for each := devices.Iterator(); each.HasNext() && len(ids) < most; {
		ids = append(ids, s.Registry.At(each.Next()).ID)
	}
	return ids
}

// present is the place below which lie the settings that have begun.
func present() command.Place { return command.Place{At: time.Now().Add(maxClockSkew), Seq: 1} }

// maxClockSkew allows for a command that another node has just accepted, by a clock that is ahead.
const maxClockSkew = time.Minute

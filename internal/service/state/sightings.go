package state

import (
	"context"
	"sync"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

const (
	// sightingLifetime is how far a node may fall behind, and still learn of every connection.
	sightingLifetime = 15 * time.Minute
	sightingsPerRead = 64
)

// sightings carry what a node's broker has seen to the other nodes, and across a restart.
type sightings struct {
	mu sync.Mutex
	// cursors has the last id of each recent read, oldest first. A read starts
	// from the oldest, since sightings need not commit in the order of their ids.
	cursors [4]int64
}

// ShareSightings stores which devices have been in touch with this node, and reads those of the others.
func (s *Service) ShareSightings(ctx context.Context) error {
	if err := s.writeSighting(ctx); err != nil {
		return err
	}
	return s.readSightings(ctx)
}

func (s *Service) writeSighting(ctx context.Context) error {
	return s.registry.Reported.Touched(func(devices *roaring.Bitmap, at time.Time) error {
		devices.RunOptimize()
		encoded, err := devices.ToBytes()
		if err != nil {
			return err
		}
		return s.store.Apply(ctx, store.Sightings.Put(store.Sighting{At: at.UTC(), Devices: encoded}))
	})
}

func (s *Service) readSightings(ctx context.Context) error {
	s.sightings.mu.Lock()
	defer s.sightings.mu.Unlock()
	cursors := &s.sightings.cursors
	last := cursors[0]
	for more := true; more; {
		page, err := store.Sightings.Select(s.store.Reader(ctx), table.Query{After: table.Cursor(last), Limit: sightingsPerRead})
		if err != nil {
			return err
		}
		for _, sighting := range page {
			devices, now := roaring.New(), time.Now()
			if err := devices.UnmarshalBinary(sighting.Devices); err != nil {
				return err
			}
			for number := range roaring.Values(devices) {
				s.registry.Reported.See(number, sighting.At, now)
			}
			last = sighting.ID
		}
		more = len(page) == sightingsPerRead
	}
	*cursors = [...]int64{cursors[1], cursors[2], cursors[3], last}
	return nil
}

package store

import (
	"context"
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

// A StatePage is the saved state of some devices, in the encoding of package reported.
//
// No lease fences it, since a table that is aside joins no transaction. Instead each
// writer has a generation of its own, and so can overwrite nothing of another's.
type StatePage struct {
	Page       int64
	Generation int64
	Data       []byte
}

// A StateCheckpoint says that the pages of its generation are all saved, and what they have taken in.
type StateCheckpoint struct {
	Generation int64                             `json:"generation"`
	Units      map[fleet.ScaleUnit]StateProgress `json:"units"`
	// Traced says that the devices that connected before any state was kept have been found in their traces.
	Traced bool `json:"traced,omitempty"`
}

// A StateProgress says which of a scale unit's readings are in the state.
type StateProgress struct {
	// Version and Seals are of a Bookmark. Its Position means nothing in a copy of the database.
	Version int64 `json:"version"`
	Seals   int64 `json:"seals"`
	// Unread is set while the state is being built, to the time before which readings have yet to be taken.
	Unread time.Time `json:"unread,omitzero"`
}

// A Sighting tells the other nodes of some devices that were in touch with one.
type Sighting struct {
	ID      int64     `json:"id"` // set by the store
	At      time.Time `json:"at"`
	Devices []byte    `json:"devices"` // a bitmap
}

var (
	StatePages = table.Declare(&Tables,
		table.Layout{Name: "state_pages", Noun: "pages of devices' state", Key: []string{"page", "generation"}, Value: "state", Aside: true},
		func(p *StatePage) table.Columns {
			return table.Columns{"page": &p.Page, "generation": &p.Generation, "state": &p.Data}
		})
	// Another backend numbers its readings afresh, so a bookmark does not move there.
	StateCheckpoints = table.Declare(&Tables,
		table.Layout{Name: "state_checkpoints", Noun: "checkpoints of devices' state", Key: []string{"generation"}, Aside: true, Transient: true},
		func(c *StateCheckpoint) table.Columns { return table.Columns{"generation": &c.Generation} })
	Sightings = table.Declare(&Tables,
		table.Layout{Name: "sightings", Noun: "sightings of devices", Key: []string{"id"}, Serial: true, Expiry: "seen_at", Aside: true},
		func(s *Sighting) table.Columns { return table.Columns{"id": &s.ID, "seen_at": &s.At} })
)

// StateCheckpoint returns that of the highest generation, or the zero value.
func (s *Store) StateCheckpoint(ctx context.Context) (latest StateCheckpoint, err error) {
	found, err := StateCheckpoints.Select(s.Reader(ctx), table.Query{Backward: true, Limit: 1})
	if len(found) > 0 {
		latest = found[0]
	}
	return latest, err
}

// SaveStatePages is a write of bulk data.
func (s *Store) SaveStatePages(ctx context.Context, pages []StatePage) error {
	if err := s.room(); err != nil {
		return err
	}
	return s.Apply(ctx, StatePages.Put(pages...))
}

// SaveStateCheckpoint also removes the earlier generations.
func (s *Store) SaveStateCheckpoint(ctx context.Context, checkpoint StateCheckpoint) error {
	if err := s.Apply(ctx, StateCheckpoints.Put(checkpoint)); err != nil {
		return err
	}
	earlier := []table.Condition{table.Below("generation", checkpoint.Generation)}
	return errors.Join(
		s.Purge(ctx, table.Purge{Table: StateCheckpoints.Layout, Where: earlier}),
		s.Purge(ctx, table.Purge{Table: StatePages.Layout, Where: earlier}),
	)
}

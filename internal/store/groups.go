package store

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

var Groups = table.Declare(&Tables, table.Layout{Name: "device_groups", Noun: "groups", Key: []string{"name"}},
	func(g *fleet.Group) table.Columns { return table.Columns{"name": &g.Name} })

// Group returns the one with a name.
func (s *Store) Group(ctx context.Context, name string) (fleet.Group, error) {
	if fleet.ValidateGroupName(name) != nil { // PostgreSQL would refuse some such names as text
		return fleet.Group{}, fleet.NoSuchGroup(name)
	}
	return Groups.Get(s.Reader(ctx), table.Key{name}, fleet.NoSuchGroup(name))
}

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

// ListGroups returns those whose names come after one, in order. A limit of 0 sets none.
func (s *Store) ListGroups(ctx context.Context, after string, limit int) ([]fleet.Group, error) {
	return Groups.Select(s.Reader(ctx), table.Query{After: table.Cursor(after), Limit: limit})
}

// ChangeGroup stores what change makes of one group, given all of them as they are in its transaction.
// The group is deleted if change takes it out.
func (s *Store) ChangeGroup(ctx context.Context, name string, change func(fleet.Groups) error) error {
	return s.Write(ctx, func(tx Tx) error {
		stored, err := Groups.Select(tx, table.Query{})
		if err != nil {
			return err
		}
		all := make(fleet.Groups, len(stored))
		for _, group := range stored {
			all[group.Name] = group
		}
		if err := change(all); err != nil {
			return err
		}
		if group, kept := all[name]; kept {
			return tx.Apply(Groups.Put(group))
		}
		return tx.Apply(Groups.Delete(table.Key{name}))
	})
}

package storetest

import (
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

// A note is a noun that no backend and no migration has heard of.
type note struct {
	Author    string
	Number    int
	Pinned    bool
	Version   int
	ExpiresAt time.Time
}

var (
	notes = table.Declare(&store.Tables, table.Layout{
		Name: "test_notes", Noun: "notes", Key: []string{"author", "number"}, Expiry: "expires_ns",
		Indexes: []table.Index{pinnedNotes, {Name: "test_notes_by_expiry", Columns: []string{"expires_ns"}}},
	}, func(n *note) table.Columns {
		return table.Columns{"author": &n.Author, "number": &n.Number, "pinned": &n.Pinned, "expires_ns": &n.ExpiresAt}
	})
	pinnedNotes = table.Index{Name: "test_pinned_notes", Columns: []string{"number"}, Where: []table.Condition{table.Is("pinned", true)}}
)

func (f *fixture) wantNotes(q table.Query, want ...note) {
	f.Helper()
	f.equal("notes", must(notes.Select(f.store.Reader(f.ctx), q))(f), want)
}

var tablePromises = promises{
	"ClockMarkIsTheLastThatWasSaved": func(f *fixture) {
		mark := must(f.store.ClockMark(f.ctx))(f)
		f.equal("the first mark", mark, store.ClockMark{})
		for _, want := range []store.ClockMark{{At: f.now}, {At: f.now.Add(time.Minute), Doubted: time.Hour}} {
			f.ok(f.store.SaveClockMark(f.ctx, want))
			mark = must(f.store.ClockMark(f.ctx))(f)
			f.equal("the mark", mark, want)
		}
	},

	"DeclaredTableIsPagedByItsKeyAndItsIndexes": func(f *fixture) {
		a2, a300, ab1 := note{Author: "a", Number: 2, Pinned: true}, note{Author: "a", Number: 300}, note{Author: "ab", Number: 1, Pinned: true}
		f.ok(f.store.Apply(f.ctx, notes.Put(ab1, a300, a2)))
		f.refused(f.store.Apply(f.ctx, notes.Add(note{Author: "new"}, a2)), store.ErrStale)
		f.wantNotes(table.Query{After: table.Key{"a", 2}}, a300, ab1)
		f.wantNotes(table.Query{Where: []table.Condition{table.Is("author", "a")}, Backward: true, Limit: 1}, a300)
		f.wantNotes(table.Query{Index: pinnedNotes}, ab1, a2)
		f.equal("look-up", must(notes.Lookup(f.store.Reader(f.ctx), table.Index{}, []table.Key{{"a", 1}, {"a", 300}}))(f), []note{a300})

		a2.Pinned, a300.Pinned = false, true
		f.ok(errors.Join(f.store.Apply(f.ctx, notes.Put(a2, a300)), f.store.Apply(f.ctx, notes.Delete(table.Key{"ab", 1}))))
		f.wantNotes(table.Query{Index: pinnedNotes}, a300)
	},

	"OnlyOneOfManyEditsOfAVersionIsSaved": func(f *fixture) {
		f.ok(f.store.Apply(f.ctx, notes.Put(note{Author: "a"})))
		edit := func(number int) error {
			return f.store.Write(f.ctx, func(tx store.Tx) error {
				_, err := notes.Update(tx, table.Key{"a", number}, fleet.ErrNotFound, func(n *note) error {
					if n.Version++; n.Version != 1 {
						return store.ErrStale
					}
					return nil
				})
				return err
			})
		}
		f.equal("edits", f.winners(together(4, func(int) error { return edit(0) }), store.ErrStale), 1)
		f.refused(edit(1), fleet.ErrNotFound)
		f.wantNotes(table.Query{}, note{Author: "a", Version: 1})
	},

	"WalkAndPruningGoBeyondOneBatch": func(f *fixture) {
		all := []note{{Author: "lasting"}, {Author: "later", ExpiresAt: f.now}}
		for i := range 2*store.PruneBatch + 1 {
			all = append(all, note{Author: "old", Number: i, ExpiresAt: f.now.Add(-time.Nanosecond)})
		}
		f.ok(f.store.Apply(f.ctx, notes.Put(all...)))
		var walked []note
		f.ok(notes.Walk(f.store.Reader(f.ctx), func(n any) error { walked = append(walked, *n.(*note)); return nil }))
		f.equal("walk", walked, all)
		f.ok(f.store.Purge(f.ctx, notes.Expired(f.now)))
		f.wantNotes(table.Query{}, all[:2]...)
	},
}

// Package store has every operation on what Kingfleet keeps, written once above a Backend.
// Packages bolt and postgres are the backends, and storetest tests both for one behavior.
//
// A method of Store is a whole operation: it has committed when it returns nil. What is
// missing is a fleet.ErrNotFound. Each noun's file has its table, if it is a plain record, and its operations.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

var (
	// ErrFenced refuses a write made under a lease that another claim has ended.
	ErrFenced = errors.New("the slot has another owner")

	// ErrFull refuses a write for which there is no room. Nothing of it is stored.
	ErrFull = errors.New("the disk is full")

	// ErrUnstorable refuses a write for what is in it, so that no retry can work.
	ErrUnstorable = errors.New("the store cannot take this data")

	// ErrStale refuses a write that was based on something since changed. Read again and retry.
	ErrStale = errors.New("changed since it was read")
)

// Tables lists those that are declared. Backends make a place for each, and package migrate moves each.
var Tables []*table.Layout

// A Store is the state that every part of a node shares.
type Store struct {
	Direct
	backend Backend
	room    func() error // for bulk data
}

// New returns the store in a backend, which its Close closes.
func New(backend Backend) *Store { return &Store{backend, backend, func() error { return nil }} }

// A Tx is one write transaction, of which the whole cluster runs one at a time. Keep it short.
type Tx struct{ Writer }

// Write runs one transaction, which also stores the audit entry that waits in ctx.
func (s *Store) Write(ctx context.Context, change func(Tx) error) error {
	audit := AuditOf(ctx)
	return audit.settle(s.backend.Update(ctx, func(w Writer) error {
		if err := change(Tx{w}); err != nil {
			return err
		}
		return w.Apply(audit.change())
	}))
}

// Apply is Write for a change that depends on nothing read. In a cluster it waits for no transaction.
func (s *Store) Apply(ctx context.Context, change table.Change) error {
	if change.Table.Aside {
		ctx = Unaudited(ctx)
	}
	audit := AuditOf(ctx)
	return audit.settle(s.backend.Apply(ctx, change, audit.change()))
}

// Reader returns a way to read tables outside any transaction.
func (s *Store) Reader(ctx context.Context) table.Reader { return tableReader{ctx, s} }

type tableReader struct {
	ctx   context.Context
	store *Store
}

func (r tableReader) Select(t *table.Layout, q table.Query) ([]any, error) {
	return read(r.ctx, r.store, func(r Reader) ([]any, error) { return r.Select(t, q) })
}

func (r tableReader) Lookup(t *table.Layout, index table.Index, keys []table.Key) ([]any, error) {
	return read(r.ctx, r.store, func(r Reader) ([]any, error) { return r.Lookup(t, index, keys) })
}

func read[T any](ctx context.Context, s *Store, query func(Reader) (T, error)) (result T, err error) {
	err = s.backend.View(ctx, func(r Reader) error {
		result, err = query(r)
		return err
	})
	return result, err
}

// write is Write for a change with a result.
func write[T any](ctx context.Context, s *Store, change func(Tx) (T, error)) (result T, err error) {
	err = s.Write(ctx, func(tx Tx) error {
		result, err = change(tx)
		return err
	})
	return result, err
}

// writeWhileMore does a long job in short transactions, between which others get their turn.
func (s *Store) writeWhileMore(ctx context.Context, step func(Tx) (more bool, err error)) (err error) {
	for more := true; more && err == nil; {
		more, err = write(ctx, s, step)
	}
	return err
}

// takeAll deletes records by their ids, and fails with ErrStale if one is already gone.
func takeAll[T any](tx Tx, t table.Table[T], ids []string) error {
	keys := table.Keys(ids)
	if found, err := t.Lookup(tx, table.Index{}, keys); len(found) < len(ids) {
		return cmp.Or(err, ErrStale)
	}
	return tx.Apply(t.Delete(keys...))
}

// ErrReserved refuses bulk data, for which there is no more room. It is an ErrFull.
var ErrReserved = fmt.Errorf("%w, but for a reserve for commands", ErrFull)

// A Reserve is room on a store's disk that is kept for commands and their replies.
type Reserve interface {
	// Keep replenishes it, and returns ErrFull while not even a command can be stored. One goroutine calls it often.
	Keep(ctx context.Context) error

	// Room and RoomForReadings return ErrReserved while bulk data must wait.
	Room() error
	RoomForReadings(unit fleet.ScaleUnit) error
}

// Spare has the store refuse the writes of bulk data that would eat into a reserve. Call it before the store is shared.
func (s *Store) Spare(reserve Reserve) { s.room = reserve.Room }

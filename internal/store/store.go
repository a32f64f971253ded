// Package store says what Kingfleet keeps, as small interfaces. Packages bolt
// and postgres implement them, and storetest holds both to one behavior.
//
// A method is a whole operation: it has committed when it returns nil, and it
// hands out no transaction or cursor. What is missing is a fleet.ErrNotFound.
package store

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"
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

// Core is the state that every part of a node shares.
type Core interface {
	Devices
	Provisioning
	Commands
	CommandHistory
	Holds
	Events
	Slots
	Presence
	Flags
	Sessions
	Spool
	People
	AuditLog
	Clock
	Scheduling

	// Changed returns a channel that closes at the next change to devices,
	// commands or slots. It is only a hint: a poll is the guarantee.
	Changed() <-chan struct{}
}

// A Backend keeps a Store's data.
type Backend interface {
	Core
	Exempt(ctx context.Context) (*roaring.Bitmap, error)
	Close() error
}

// A Store is the state that every part of a node shares.
type Store struct {
	Backend
	room func() error // for bulk data
}

// New returns the store in a backend, which its Close closes.
func New(backend Backend) *Store { return &Store{backend, func() error { return nil }} }

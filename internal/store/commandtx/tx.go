// Package commandtx holds the rules for changing stored commands, written once
// for every store. A store opens a transaction, and passes it to one of these
// functions as a Tx.
package commandtx

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store/alerttx"
)

// A Tx is one write transaction. It sees its own writes, and no other Tx runs
// at the same time, so that seqs and revisions rise in commit order.
type Tx interface {
	alerttx.Tx
	History

	// These return nil if there is no such command.
	ByID(id string) (*command.Record, error)
	ByIdempotencyKey(key string) (*command.Record, error)
	ByReplaceKey(key string) (*command.Record, error)

	// ChangedAfter returns the commands that were accepted or withdrawn after a revision.
	ChangedAfter(revision fleet.Revision) ([]*command.Record, error)

	// Preload tells a store across a network that ByID is about to be asked for these.
	Preload(ids []string) error

	// These find commands by their Facets. Given some devices, Live leaves
	// out the commands whose NarrowAudience has none of them.
	Live(near []fleet.DeviceNumber) ([]*command.Record, error)
	Due(now time.Time, limit int) ([]*command.Record, error)
	CountWaiting(device fleet.DeviceNumber) (int, error)

	// Insert and Update store a record and index it by its Facets.
	Insert(record *command.Record) error
	Update(record *command.Record) error

	// SaveRemarks overwrites what devices said. An empty remark removes the last one.
	SaveRemarks(command command.Seq, remarks map[fleet.DeviceNumber]command.Remark) error

	NextSeq() (command.Seq, error)
	NextRevision() (fleet.Revision, error)

	Exempt() (*roaring.Bitmap, error)
	SaveExempt(devices *roaring.Bitmap) error

	Owed() (*roaring.Bitmap, error)
	SaveOwed(devices *roaring.Bitmap) error

	// Audit adds an entry to the audit log.
	Audit(entry *access.AuditEntry) error

	// CheckLeases returns store.ErrFenced unless all are current, and keeps them
	// so until the transaction ends.
	CheckLeases(leases []fleet.Lease) error
}

// maxNarrowAudience is the largest audience that is indexed device by device.
// Above it, accepting a command must stay one write.
const maxNarrowAudience = 64

// Facets are what a store indexes a record by, beside its id, idempotency key,
// revision and time of finishing. All are zero once the command has finished.
type Facets struct {
	DueAt      time.Time
	Timed      bool
	Held       bool
	ReplaceKey string

	// WaitingFor is the only device addressed, until it answers.
	WaitingFor *fleet.DeviceNumber
}

// FacetsOf returns the present facets of a record.
func FacetsOf(r *command.Record) Facets {
	if !r.Live() {
		return Facets{}
	}
	facets := Facets{DueAt: r.DueAt(), Timed: r.Timed(), Held: r.OnHold(), ReplaceKey: r.ReplaceKey}
	if audience := r.Ledger.Audience(); audience.GetCardinality() == 1 && r.Ledger.Open() {
		facets.WaitingFor = new(audience.Minimum())
	}
	return facets
}

// NarrowAudience lists the devices under which a store indexes a record for their
// history. It is nil for a wide command; those are few, and are searched in turn.
func NarrowAudience(r *command.Record) []fleet.DeviceNumber {
	return listed(r.Ledger.Audience(), maxNarrowAudience)
}

// listed returns nil for more than the most.
func listed(devices *roaring.Bitmap, most uint64) []fleet.DeviceNumber {
	if devices != nil && devices.GetCardinality() <= most {
		return devices.ToArray()
	}
	return nil
}

// IndexedTrait is the trait under which a TraitQuery finds a record, or "". It never changes.
func IndexedTrait(r *command.Record) command.Trait {
	if trait := r.Trait(); (trait == command.Curtails || trait == command.Lasting) && !r.Ledger.Addressees().IsEmpty() {
		return trait
	}
	return ""
}

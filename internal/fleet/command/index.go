package command

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/devicetype"
)

// A TraitQuery selects one page of the commands that curtail, or of the lasting settings,
// latest Place first. It leaves out those that the guard let reach nobody.
type TraitQuery struct {
	Trait devicetype.Trait
	Since time.Time // the earliest Place
	Below Place     // the zero Place starts at the latest
	Limit int

	// Near, if not nil, leaves out the commands with a narrow audience that has none of these devices.
	Near []fleet.DeviceNumber
	// Emergencies leaves out the ordinary ones. It does not go with Near.
	Emergencies bool
}

// MaxNarrowAudience is the largest audience that is indexed device by device.
// Above it, accepting a command must stay one write.
const MaxNarrowAudience = 64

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

// Facets returns the record's present facets.
func (r *Record) Facets() Facets {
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
func (r *Record) NarrowAudience() []fleet.DeviceNumber {
	if audience := r.Ledger.Audience(); audience.GetCardinality() <= MaxNarrowAudience {
		return audience.ToArray()
	}
	return nil
}

// IndexedTrait is the trait under which a TraitQuery finds a record, or "". It never changes.
func (r *Record) IndexedTrait() devicetype.Trait {
	if trait := r.Trait(); (trait == devicetype.Curtails || trait == devicetype.Lasting) && !r.Ledger.Addressees().IsEmpty() {
		return trait
	}
	return ""
}

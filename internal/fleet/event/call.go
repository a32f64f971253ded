package event

import (
	"encoding/base64"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// A CallKind says what an event asked of some devices.
type CallKind string

const (
	CallToPrecool CallKind = "precool"
	CallToShed    CallKind = "shed"    // a device gets at most one in an event
	CallToRenew   CallKind = "renew"   // go on for longer, or with less cooling
	CallToRelease CallKind = "release" // stop early
	CallToSpare   CallKind = "spare"   // resume at once, having been made exempt; only in stored events
)

// A Call is one command of an event.
type Call struct {
	Kind        CallKind  `json:"kind"`
	Devices     DeviceSet `json:"devices"`
	From        time.Time `json:"from"`
	Until       time.Time `json:"until"`
	DutyPercent float64   `json:"duty_percent"`
	CommandID   string    `json:"command_id"` // set by the store
}

// Called returns the devices that have had a kind of call.
func (e *Event) Called(kind CallKind) *roaring.Bitmap {
	called := roaring.New()
	for _, call := range e.Calls {
		if call.Kind == kind {
			called.Or(call.Devices.Bitmap())
		}
	}
	return called
}

// AsRun returns the event without what its cancellation kept from happening: a call that
// had yet to begin is left out, and one that was under way ends there.
func (e *Event) AsRun() *Event {
	if e.CanceledAt.IsZero() {
		return e
	}
	ran := *e
	ran.Calls = nil
	for _, call := range e.Calls {
		if call.From.Before(e.CanceledAt) {
			call.Until = fleet.Earlier(call.Until, e.CanceledAt)
			ran.Calls = append(ran.Calls, call)
		}
	}
	return &ran
}

// A DeviceSet is a bitmap that is part of a stored document. The zero value is
// empty. It never changes, so copies of the document may share it.
type DeviceSet struct{ bitmap *roaring.Bitmap }

// SetOf takes over a bitmap, which must not change afterwards.
func SetOf(devices *roaring.Bitmap) DeviceSet { return DeviceSet{devices} }

// Bitmap returns the devices, for reading only.
func (s DeviceSet) Bitmap() *roaring.Bitmap {
	if s.bitmap == nil {
		return roaring.New()
	}
	return s.bitmap
}

// Count returns the number of devices.
func (s DeviceSet) Count() int { return int(s.Bitmap().GetCardinality()) }

// Equal reports whether two sets have the same devices.
func (s DeviceSet) Equal(other DeviceSet) bool { return s.Bitmap().Equals(other.Bitmap()) }

// MarshalText writes Roaring's portable format in base64.
func (s DeviceSet) MarshalText() ([]byte, error) {
	encoded, err := s.Bitmap().ToBytes()
	return base64.StdEncoding.AppendEncode(nil, encoded), err
}

func (s *DeviceSet) UnmarshalText(text []byte) error {
	encoded, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	s.bitmap = roaring.New()
	return s.bitmap.UnmarshalBinary(encoded)
}

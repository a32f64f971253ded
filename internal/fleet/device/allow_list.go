package device

import (
	"cmp"
	"strings"
	"time"
	"unicode"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
)

// AlertClaimed says that someone who has a device's factory secret asked for a second key.
const AlertClaimed alert.Kind = "claimed_twice"

// An Allowance asks that one device may enroll itself: a row of an allow-list file, or one call to the API.
type Allowance struct {
	ID     string
	Secret string // what the factory gave the device
	ProfileEdit
}

// Validate reports the first fault in a.
func (a Allowance) Validate() error {
	var secretErr error
	switch {
	case a.Secret == "":
		secretErr = fleet.Invalidf("secret is empty; give the one that the factory put in the device")
	case len(a.Secret) > fleet.MaxKeyLength:
		secretErr = fleet.Invalidf("secret has %d bytes; the most is %d", len(a.Secret), fleet.MaxKeyLength)
	case strings.ContainsFunc(a.Secret, unicode.IsControl):
		secretErr = fleet.Invalidf("secret has a line break or control character; remove it")
	}
	return cmp.Or(Enrollment{ID: a.ID, ProfileEdit: a.ProfileEdit}.Validate(), secretErr)
}

// Entry returns what is kept of the allowance.
func (a Allowance) Entry(now time.Time) AllowEntry {
	return AllowEntry{ID: a.ID, SecretHash: fleet.HashKey(saltedSecret(a.ID, a.Secret)), Profile: a.ProfileEdit, AddedAt: now.UTC()}
}

// AllowCounts says what became of the rows of an allow-list file.
type AllowCounts struct {
	Added     int `json:"added"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged"`
	Claimed   int `json:"claimed" doc:"Entries that a device has used, which are left as they are."`
}

// saltedSecret keeps two entries with one secret from showing it.
func saltedSecret(id, secret string) string { return id + "\n" + secret }

// An AllowEntry lets the holder of a factory secret claim one identity, once.
type AllowEntry struct {
	ID         string        `json:"id"`
	SecretHash fleet.KeyHash `json:"secret_hash"`
	Profile    ProfileEdit   `json:"profile"`
	AddedAt    time.Time     `json:"added_at"`

	// Set by the first claim.
	ClaimedAt time.Time          `json:"claimed_at,omitzero"`
	Device    fleet.DeviceNumber `json:"device,omitempty"`
	// Reopened is set once a person has let that device claim again.
	Reopened bool `json:"reopened,omitempty"`
}

// Matches reports whether a secret is the entry's. The zero entry matches none.
func (e AllowEntry) Matches(secret string) bool {
	return e.SecretHash.Matches(saltedSecret(e.ID, secret))
}

// Claimed reports whether a device has been given a key.
func (e AllowEntry) Claimed() bool { return !e.ClaimedAt.IsZero() }

// Reopen lets a claimed entry be claimed once more, as by a unit that was reset.
func (e *AllowEntry) Reopen() {
	if e.Claimed() {
		e.ClaimedAt, e.Reopened = time.Time{}, true
	}
}

// UsedBy reports whether the device with a number has ever claimed the entry.
func (e AllowEntry) UsedBy(number fleet.DeviceNumber) bool {
	return (e.Claimed() || e.Reopened) && e.Device == number
}

// EditFor returns what a claim changes in the device, which is nil if it is new. An entry
// may wait for months, so it undoes no later move, and a second claim undoes nothing at all.
func (e AllowEntry) EditFor(enrolled *Device) ProfileEdit {
	if enrolled != nil && e.Reopened && e.Device == enrolled.Number {
		return ProfileEdit{}
	}
	edit := e.Profile
	if enrolled != nil && enrolled.History().MovedAt.After(e.AddedAt) {
		edit.HousingUnit, edit.Neighborhood, edit.Feeder, edit.TimeZone = nil, nil, nil, nil
	}
	return edit
}

// MayAskAgain reports whether d, which may be nil, is the provisioned device with
// this number, and has not used its key. The answer that held the key may be lost.
func (d *Device) MayAskAgain(number fleet.DeviceNumber) bool {
	return d != nil && d.Number == number && d.KeyUnused && !d.Deactivated
}

// SecondClaim returns the alert for a claim on an entry that is spent.
func SecondClaim(id, from string, now time.Time) alert.Alert {
	return alert.Alert{Kind: AlertClaimed, Device: id}.Incident(now, "%s claimed device %s with its factory secret, after its key was used; "+
		"unless the device was reset, the secret has leaked, so revoke the device", from, id)
}

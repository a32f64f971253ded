package api

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/format/devicefile"
)

// ActivationPath is where a device sends the person who is to enter its code.
const ActivationPath = "/activate"

// An Allowance asks for an entry on the allow list.
type Allowance struct {
	ID     string `json:"id"`
	Secret string `json:"secret" doc:"What the factory gave the device."`
	ProfileEdit
}

func (a Allowance) Model() device.Allowance {
	return device.Allowance{ID: a.ID, Secret: a.Secret, ProfileEdit: device.ProfileEdit(a.ProfileEdit)}
}

// An AllowEntry is one entry of the allow list, less its secret.
type AllowEntry struct {
	ID string `json:"id"`
	ProfileEdit
	AddedAt   time.Time `json:"added_at"`
	ClaimedAt time.Time `json:"claimed_at,omitzero" doc:"When a device first used the entry."`
	Reopened  bool      `json:"reopened,omitempty" doc:"Its device is enrolled, and may claim it once more."`
	Versioned
}

// An AllowResult says what a file changed on the allow list, or would change.
type AllowResult struct {
	DryRun bool `json:"dry_run"`
	device.AllowCounts
	Notes []string `json:"notes" doc:"Which columns became attributes, and what was left out."`

	Columns []devicefile.Column `json:"columns" doc:"What each of the file's columns was read as."`
}

// An ActivationCode is what a device shows, as a person typed it.
type ActivationCode struct {
	Code string `json:"code" maxLength:"64" doc:"Such as WDJB-MJHT. Letter case, spaces and punctuation do not matter."`
}

// An ActivationApproval enrolls the device that shows a code. It needs a housing unit.
type ActivationApproval struct {
	ActivationCode
	ProfileEdit
}

// A PendingActivation is a device that waits for its code to be entered.
type PendingActivation struct {
	Device    string    `json:"device" doc:"The id that the device gives itself."`
	ExpiresAt time.Time `json:"expires_at"`
}

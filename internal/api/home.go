package api

import (
	"encoding/json"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// A Home is all that a resident sees of the fleet.
type Home struct {
	HousingUnit string       `json:"housing_unit"`
	Devices     []HomeDevice `json:"devices"`
	Sheds       []HomeShed   `json:"sheds" doc:"Those that have not ended. The one that acts comes first."`

	Returning     *HomeReturn `json:"returning,omitempty" doc:"Set while the home may be waiting out the return from an ordinary shed."`
	OptedOutUntil *time.Time  `json:"opted_out_until,omitempty" doc:"Until then only an emergency can shed the home."`
}

// A HomeDevice is one of a resident's devices.
type HomeDevice struct {
	ID      string      `json:"id"`
	Online  bool        `json:"online"`
	Exempt  bool        `json:"exempt"`
	Latest  *RawReading `json:"latest,omitempty" doc:"Its last reading."`
	TargetC *float64    `json:"target_c" doc:"The last set point that the device accepted."`
	Mode    *string     `json:"mode" doc:"The last mode that the device accepted."`

	Commands []HomeCommand `json:"commands" doc:"The latest set_target and set_mode, and what became of them."`
}

// A HomeCommand is a change of one device's set point or mode.
type HomeCommand struct {
	ID        string                `json:"id"`
	Name      string                `json:"name"`
	Params    json.RawMessage       `json:"params"`
	CreatedAt time.Time             `json:"created_at"`
	State     command.DeliveryState `json:"state"`
	Reason    string                `json:"reason"`
	Pending   bool                  `json:"pending" doc:"Whether the device has yet to answer."`
}

// A HomeShed is a shed as one home sees it.
type HomeShed struct {
	ID        string          `json:"id"`
	Params    json.RawMessage `json:"params"`
	Emergency bool            `json:"emergency" doc:"There is no opting out of an emergency."`
	StartsAt  time.Time       `json:"starts_at"`
	EndsAt    time.Time       `json:"ends_at"`
	Devices   []string        `json:"devices" doc:"The home's devices on which it acts."`
	OptedOut  bool            `json:"opted_out"`
}

// A HomeReturn is the wait after a shed. Opting out of that shed ends it.
type HomeReturn struct {
	Shed string    `json:"shed"`
	By   time.Time `json:"by"`
}

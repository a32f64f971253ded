package api

import (
	"encoding/json"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// Terms are what a command asks, of whom and when.
type Terms struct {
	Name       string           `json:"name"`
	Params     json.RawMessage  `json:"params"`
	Target     fleet.Target     `json:"target"`
	Priority   command.Priority `json:"priority" enum:"normal,emergency"`
	TTL        *fleet.Duration  `json:"ttl"`
	StartsAt   *time.Time       `json:"starts_at"`
	EndsAt     *time.Time       `json:"ends_at"`
	ExpiresAt  time.Time        `json:"expires_at"`
	ReplaceKey string           `json:"replace_key"`
	Lasting    bool             `json:"lasting" doc:"Whether it overwrites a setting, with no end. Only an undo takes that back."`

	Rollout *command.RolloutPlan `json:"rollout,omitempty"`
}

// A Command is an accepted command and what has become of it so far.
type Command struct {
	ID  string      `json:"id"`
	Seq command.Seq `json:"seq"`
	Terms
	Replaces  string         `json:"replaces" doc:"The id of the command whose place this one took."`
	SentBy    access.Actor   `json:"sent_by"`
	CreatedAt time.Time      `json:"created_at"`
	InForce   bool           `json:"in_force" doc:"Whether a timed command is acting, or is yet to, on any device."`
	OnHold    bool           `json:"on_hold" doc:"Whether a restored server sends it to no one until it is released."`
	Total     int            `json:"total"`
	Counts    command.Counts `json:"counts" doc:"Devices by state. The counts sum to total."`

	LimitedBy      map[command.Limit]int `json:"limited_by,omitempty" doc:"Divides the count of limited."`
	CancelDeclined int                   `json:"cancel_declined,omitempty" doc:"The devices that declined its cancel, and may still act on it."`

	Progress *command.RolloutProgress `json:"progress,omitempty" doc:"Present if the command has a rollout."`

	Note string `json:"note,omitempty" doc:"In the answer to a cancel, what that has not done."`
}

// Limits are what the program has promised every home.
type Limits struct {
	PerDay       fleet.Duration `json:"per_day" doc:"Of ordinary sheds and their returns, in any 24 hours."`
	Emergency    fleet.Duration `json:"emergency" doc:"The longest emergency shed."`
	ResumeWithin fleet.Duration `json:"resume_within" doc:"The longest return."`
	CeilingC     float64        `json:"ceiling_c" doc:"The highest ceiling."`
}

// A Preview says whom a command would reach.
type Preview struct {
	Terms
	Total   int `json:"total" doc:"The sum of online, offline, exempt and limited."`
	Online  int `json:"online"`
	Offline int `json:"offline"`
	Exempt  int `json:"exempt"`
	Limited int `json:"limited"`

	LimitedBy map[command.Limit]int `json:"limited_by" doc:"Divides limited: opted_out, hours_per_day, too_many_sheds."`
	Passed    map[command.Limit]int `json:"passed" doc:"The devices that an emergency reaches in spite of each limit."`
	ManyHomes bool                  `json:"many_homes" doc:"Whether the devices are in more than one home."`
}

// An Outcome is how far one command has come with one device.
type Outcome struct {
	State  command.DeliveryState `json:"state"`
	Reason string                `json:"reason"`
	Result json.RawMessage       `json:"result"`
}

// A Delivery is one row in the accounts of a command.
type Delivery struct {
	Device string `json:"device"`
	Outcome
}

// A DeviceCommand is one row in the history of a device.
type DeviceCommand struct {
	Command
	Outcome
}

// CancelDeclined stands in for a state in Deliveries. It picks the devices that declined the cancel, whatever their state.
const CancelDeclined command.DeliveryState = "cancel_declined"

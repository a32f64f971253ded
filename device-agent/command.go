package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// The built-in commands whose rules the agent holds.
const (
	nameCancel    = "cancel"
	nameRestore   = "restore"
	nameShed      = "shed"
	nameSetTarget = "set_target"
	nameSetMode   = "set_mode"
)

// defaultResumeWithin is the resume_within of a shed or restore that has none.
const defaultResumeWithin = 30 * time.Minute

// A Command is one instruction from the server.
type Command struct {
	ID        string          `json:"id"`
	Seq       uint64          `json:"seq"` // rises in the order in which the server accepted commands
	Name      string          `json:"name"`
	Params    json.RawMessage `json:"params,omitempty"`
	Emergency bool            `json:"emergency,omitzero"`
	StartsAt  time.Time       `json:"starts_at,omitzero"` // zero for at once
	EndsAt    time.Time       `json:"ends_at,omitzero"`   // zero unless the command is timed
}

// Decode stores the command's parameters in v, as [json.Unmarshal] does. If
// there are none, it leaves v as it is.
func (c Command) Decode(v any) error {
	if len(c.Params) == 0 {
		return nil
	}
	if err := json.Unmarshal(c.Params, v); err != nil {
		return fmt.Errorf("parameters of %s: %w", c.Name, err)
	}
	return nil
}

func (c Command) timed() bool { return !c.EndsAt.IsZero() }

// setting reports whether c overwrites a value, so that only the latest counts.
func (c Command) setting() bool { return c.Name == nameSetTarget || c.Name == nameSetMode }

// resumeWithin is the span over which a fleet comes back from c.
func (c Command) resumeWithin() (time.Duration, error) {
	if c.Name != nameShed && c.Name != nameRestore {
		return 0, nil
	}
	params := struct {
		ResumeWithin string `json:"resume_within"`
	}{defaultResumeWithin.String()}
	if err := c.Decode(&params); err != nil {
		return 0, err
	}
	d, err := time.ParseDuration(params.ResumeWithin)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("resume_within is %q; give a duration such as 30m", params.ResumeWithin)
	}
	return d, nil
}

// A delivery is a command as the server transmits it.
type delivery struct {
	Command
	Priority  string    `json:"priority"`
	SentAt    time.Time `json:"sent_at"`
	ExpiresAt time.Time `json:"expires_at"`
	Replaces  string    `json:"replaces"`
}

func parseDelivery(payload []byte) (delivery, error) {
	var d delivery
	if err := json.Unmarshal(payload, &d); err != nil {
		return d, err
	}
	if d.ID == "" || len(d.ID) > 36 {
		return d, errors.New("its id must have 1 to 36 characters")
	}
	d.Emergency = d.Priority == "emergency"
	return d, nil
}

// withdraws returns the id of the command that d cancels or replaces, if any.
func (d delivery) withdraws() string {
	if d.Name != nameCancel {
		return d.Replaces
	}
	var params struct {
		ID string `json:"id"`
	}
	_ = d.Decode(&params) // a cancel that names nothing has nothing to do
	return params.ID
}

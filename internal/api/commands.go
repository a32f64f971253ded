package api

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"strconv"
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

func commandPath(id string) string { return "/commands/" + url.PathEscape(id) }

// Send submits a command. A repeat with the same idempotency key, if that is
// not empty, sends nothing and returns the first command.
func (c *Client) Send(ctx context.Context, request command.CommandRequest, idempotencyKey string) (Command, error) {
	return postOnce[Command](ctx, c, "/commands", request, idempotencyKey)
}

func postOnce[T any](ctx context.Context, c *Client, path string, body any, idempotencyKey string) (answer T, err error) {
	r, err := c.jsonRequest(ctx, http.MethodPost, path, body)
	if err != nil {
		return answer, err
	}
	if idempotencyKey != "" {
		r.Header.Set("Idempotency-Key", idempotencyKey)
	}
	return exchange[T](impatient, r)
}

// Preview checks a command and counts its audience. It sends nothing.
func (c *Client) Preview(ctx context.Context, request command.CommandRequest) (Preview, error) {
	return Call[Preview](ctx, c, http.MethodPost, "/commands/preview", request)
}

// Command returns one command.
func (c *Client) Command(ctx context.Context, id string) (Command, error) {
	return Call[Command](ctx, c, http.MethodGet, commandPath(id), nil)
}

// Commands yields all commands, or only those in force, newest first.
func (c *Client) Commands(ctx context.Context, onlyInForce bool) iter.Seq2[Command, error] {
	return List[Command](ctx, c, "/commands", url.Values{"in_force": {strconv.FormatBool(onlyInForce)}})
}

// CancelDeclined stands in for a state in Deliveries. It picks the devices that declined the cancel, whatever their state.
const CancelDeclined command.DeliveryState = "cancel_declined"

// Deliveries yields a command's devices that are in a state, or all if state is empty.
func (c *Client) Deliveries(ctx context.Context, id string, state command.DeliveryState) iter.Seq2[Delivery, error] {
	return List[Delivery](ctx, c, commandPath(id)+"/deliveries", url.Values{"state": {string(state)}})
}

// Cancel withdraws a command from everyone.
func (c *Client) Cancel(ctx context.Context, id string) (Command, error) {
	return Call[Command](ctx, c, http.MethodPost, commandPath(id)+"/cancel", nil)
}

// SteerRollout pauses, resumes or aborts a command's rollout.
func (c *Client) SteerRollout(ctx context.Context, id string, action command.RolloutAction) (Command, error) {
	return Call[Command](ctx, c, http.MethodPost, commandPath(id)+"/"+string(action), nil)
}

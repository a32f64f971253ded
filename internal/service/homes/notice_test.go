package homes

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

var noon = time.Date(2026, 7, 23, 12, 0, 0, 0, time.UTC)

func minutes(n int) time.Time { return noon.Add(time.Duration(n) * time.Minute) }

const warmer, cycled = `{"offset_c":2}`, `{"duty_percent":50,"resume_within":"0s"}`

// A history is the commands of device 0.
type history struct{ unit }

// send adds a command that is created at noon, and acts between two minutes after it.
func (h *history) send(name, params string, from, until int, receipts ...command.DeliveryState) *command.Record {
	r := &command.Record{Ledger: command.NewLedger(roaring.BitmapOf(0), roaring.New()), Command: command.Command{
		ID: fmt.Sprint(len(h.commands)), Seq: command.Seq(len(h.commands) + 1), Name: name, Params: json.RawMessage(params), Priority: command.Normal,
		CreatedAt: noon, StartsAt: minutes(from), EndsAt: minutes(until), ExpiresAt: minutes(until),
	}}
	for _, receipt := range receipts {
		r.Ledger.Apply(0, receipt)
	}
	h.commands = append(h.commands, r)
	return r
}

func (h *history) shed(params string, from, until int) *command.Record {
	return h.send(aircon.Shed, params, from, until, command.Succeeded)
}

func cancel(r *command.Record, minute int) { r.Withdraw(roaring.BitmapOf(0), minutes(minute)) }

func TestAUnitHasOneTrueNotice(t *testing.T) {
	for name, c := range map[string]struct {
		past func(*history)
		want string // at 12:30
	}{
		"a shed":                 {func(h *history) { h.shed(warmer, 0, 60) }, "shedding 0 until 13:00, may opt out"},
		"one that is to come":    {func(h *history) { h.shed(warmer, 40, 60) }, "upcoming 0 until 13:00, may opt out"},
		"one that is on its way": {func(h *history) { h.send(aircon.Shed, warmer, 0, 60) }, "shedding 0 until 13:00, unheard start, may opt out"},
		"one that was declined":  {func(h *history) { h.send(aircon.Shed, warmer, 0, 60, command.Declined) }, ""},
		"one that expired undelivered": {func(h *history) {
			r := h.send(aircon.Shed, warmer, 0, 60)
			r.ExpiresAt = minutes(1)
			r.Expire(minutes(1))
		}, ""},
		"one that ended undelivered":    {func(h *history) { h.send(aircon.Shed, warmer, 0, 20) }, ""},
		"one canceled undelivered":      {func(h *history) { cancel(h.send(aircon.Shed, warmer, 0, 60), 20) }, ""},
		"one canceled before its start": {func(h *history) { cancel(h.shed(warmer, 25, 60), 20) }, ""},
		"one canceled as it ran":        {func(h *history) { cancel(h.shed(warmer, 0, 60), 20) }, "returning 0 until 12:50, may opt out"},
		"one canceled while the unit is away": {func(h *history) {
			h.online = false
			cancel(h.shed(warmer, 0, 60), 20)
		}, "shedding 0 until 13:00, unheard end"},
		"overlapping sheds":   {func(h *history) { h.shed(warmer, 0, 120); h.shed(cycled, 0, 60) }, "shedding 1 until 13:00, then 14:00, may opt out"},
		"a renewal":           {func(h *history) { h.shed(warmer, 0, 60); h.shed(warmer, 60, 90) }, "shedding 0 until 13:30, may opt out"},
		"a change on its way": {func(h *history) { h.shed(warmer, 0, 60); h.send(aircon.Shed, cycled, 0, 90) }, "shedding 0 until 13:00, unheard change, may opt out"},
		"an emergency under a later shed": {func(h *history) {
			h.shed(warmer, 0, 60).Priority = command.Emergency
			h.shed(cycled, 0, 60)
		}, "shedding 0 until 13:00"},
		"the slow return":                 {func(h *history) { h.shed(warmer, 0, 20) }, "returning 0 until 12:50, may opt out"},
		"that from an emergency":          {func(h *history) { h.shed(warmer, 0, 20).Priority = command.Emergency }, "returning 0 until 12:50"},
		"one that a later shed spared it": {func(h *history) { h.shed(warmer, 0, 20); h.shed(cycled, 0, 25) }, ""},
		"one that a shed will cut short":  {func(h *history) { h.shed(warmer, 0, 20); h.shed(cycled, 40, 90) }, "returning 0 until 12:50, then 13:30, may opt out"},
		"one that ends before the next":   {func(h *history) { h.shed(warmer, 0, 20); h.shed(cycled, 60, 90) }, "returning 0 until 12:50, may opt out"},
		"an event's release": {func(h *history) {
			h.releases = map[string]bool{h.shed(`{"duty_percent":50,"resume_within":"1m"}`, 30, 31).ID: true}
		}, "returning 0 until 12:32, may opt out"},
		"a release that caps nothing": {func(h *history) { h.shed(`{"duty_percent":100}`, 30, 31) }, ""},
		"pre-cooling": {func(h *history) {
			h.send(aircon.Precool, `{"offset_c":1.5}`, 0, 60, command.Succeeded)
			h.shed(cycled, 60, 120)
		}, "precooling 0 until 13:00, then 14:00, may opt out"},
		"deactivated": {func(h *history) { h.shed(warmer, 0, 60); h.Deactivated = true }, "deactivated"},
	} {
		h := history{unit{Device: &device.Device{}, online: true}}
		c.past(&h)
		if got := describe(h.notice(minutes(30))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func describe(n *Notice) string {
	if n == nil {
		return ""
	}
	text := string(n.Kind)
	if n.Command != nil {
		text += " " + n.Command.ID + n.Until.Format(" until 15:04")
	}
	if !n.ContinuesUntil.IsZero() {
		text += n.ContinuesUntil.Format(", then 15:04")
	}
	if n.Unheard != "" {
		text += ", unheard " + string(n.Unheard)
	}
	if n.optOut != nil {
		text += ", may opt out"
	}
	return text
}

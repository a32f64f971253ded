package console_test

import (
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

func TestOptOutShowsToStaffAndToItsHome(t *testing.T) {
	b := newBench(t)
	resident, neighbor := b.newUser("bo", callers['R']), b.newUser("ne", access.Access{Role: access.Resident, HousingUnit: "elm-2"})
	const shed = `"name":"shed","params":{"offset_c":2},"target":{"all":true},"for":"1h"`
	tonight := time.Now().Add(5 * time.Hour).Format(time.RFC3339)
	b.send(`{` + shed + `,"priority":"emergency","starts_at":"` + tonight + `"}`) // so that the home's release is itself a shed
	b.run([]scenario{
		{request: "POST /home/sheds/" + b.send(`{`+shed+`}`) + "/opt-out", header: resident, status: 200, has: has("opted_out_until"), lacks: has("duty_percent")},
		{request: "GET /commands", status: 200, has: has(`"duty_percent":100`)},
		{request: "GET /home", header: neighbor, status: 200, lacks: has("opted_out_until")},
		{request: "POST /commands/preview", body: `{` + shed + `}`, status: 200, has: has(`"limited_by":{"opted_out":2}`)},
		{request: "GET /limits", status: 200, has: has(`"per_day":"6h`, `"ceiling_c":32`)},
	})
	off := b.send(`{"name":"set_mode","params":{"mode":"off"},"target":{"all":true}}`)
	b.run([]scenario{
		{request: "GET /commands/" + off, status: 200, has: has(`"limited_by":{"opted_out":2}`, `"lasting":true`)},
		{request: "GET /commands/" + off + "/deliveries?state=limited", status: 200, has: has("ac-2", "its home opted out"), lacks: has("000123")},
		{request: "GET /home", header: resident, status: 200, lacks: has(off)},
		{request: "POST /commands/" + off + "/cancel", status: 200, has: has("undoes nothing")},
		{request: "POST /commands/" + off + "/undo", header: b.newUser("o", callers['O']), status: 403, has: has("needs the right settings")},
		{request: "POST /commands/" + off + "/undo", status: 200, has: has(`"unreached":1`, `"values":[]`)},
	})
}

func TestDeclinedCancelShowsOnTheOriginal(t *testing.T) {
	b := newBench(t)
	shed := b.send(`{"name":"shed","params":{"offset_c":2},"target":{"device":"ac-1"},"for":"1h"}`)
	b.reply(shed, 0, command.Succeeded, command.Remark{})
	must(api.Post[api.Command](t.Context(), b.Client, api.Path("/commands", shed, "cancel"), nil))
	for cancel := range api.List[api.Command](t.Context(), b.Client, "/commands", nil) {
		if cancel.Name == command.Cancel {
			b.reply(cancel.ID, 0, command.Declined, command.Remark{})
		}
	}
	b.run([]scenario{
		{request: "GET /commands/" + shed, status: 200, has: has(`"cancel_declined":1`)},
		{request: "GET /commands/" + shed + "/deliveries", status: 200, has: has("declined the cancel")},
		{request: "POST /commands/" + shed + "/undo", status: 409, has: has("nothing to undo")},
	})
}

func TestReleasingAHoldWithALastingSettingTakesItsRight(t *testing.T) {
	b := newBench(t)
	staged := b.send(`{"name":"set_mode","params":{"mode":"off"},"target":{"all":true},"rollout":{"waves":[1]}}`)
	b.check(b.store.HoldCommands(t.Context(), []string{staged}, time.Now()))
	b.run([]scenario{
		{request: "POST /hold/release", header: b.newUser("e", callers['E']), status: 403, has: has("needs the right settings")},
		{request: "GET /commands/" + staged, status: 200, has: has(`"on_hold":true`)},
		{request: "POST /hold/release", status: 200},
	})
}

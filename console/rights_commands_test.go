package console_test

import (
	"testing"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

func TestOperatorWithNoRightsCannotDisturbAnEmergency(t *testing.T) {
	b := newBench(t)
	operator := b.newUser("o", callers['O'])
	const terms = `"name":"shed","params":{"target_c":28},"target":{"all":true},"for":"1h","replace_key":"k"`
	id := b.send(`{` + terms + `,"priority":"emergency","rollout":{"waves":[99]}}`)
	command := "POST /commands/" + id
	scenarios := []scenario{
		{request: command + "/cancel", status: 403},
		{request: command + "/pause", status: 403},
		{request: command + "/resume", status: 403},
		{request: command + "/abort", status: 403},
		{request: command + "/release", status: 403},
		{request: "POST /hold/release", status: 403},
		{request: "POST /scheduler/pause", status: 403},
		{request: "POST /commands", body: `{` + terms + `}`, status: 403},
		{request: "POST /commands", body: `{"name":"report_state","target":{"device":"AC-3"},"replace_key":"k"}`, status: 403},
		{request: "POST /commands", body: `{"name":"restore","target":{"all":true},"rollout":{"waves":[1]}}`, status: 403},
		{request: "POST /commands", body: `{"name":"cancel","params":{"id":"` + id + `"},"target":{"all":true}}`, status: 422},
		{request: "POST /tokens", body: `{"name":"t","role":"operator","rights":["emergencies"]}`, status: 403},
		{request: "PATCH /users/o", body: `{"rights":["emergencies"]}`, status: 403},

		// Shutting out a stolen device cannot wait, and withdraws nothing.
		{request: "POST /devices/ac-1/revoke", status: 200},
		{request: "POST /devices/ac-2/deactivate", status: 200},
	}
	for i := range scenarios {
		scenarios[i].header = operator
	}
	b.run(scenarios)
	if acting := must(b.store.Command(t.Context(), id)).Recipients().ToArray(); len(acting) != 3 {
		t.Errorf("the emergency stands for the devices %v", acting)
	}
}

func TestResumingALastingSettingTakesItsRight(t *testing.T) {
	b := newBench(t)
	without := b.newUser("o", callers['O'])
	with := bearer(b.newToken("t", access.Access{Role: access.Operator, Rights: []access.Right{access.SendSettings}}))
	staged := func(target string) string {
		return "POST /commands/" + b.send(`{"name":"set_mode","params":{"mode":"off"},"target":`+target+`,"rollout":{"waves":[1]}}`)
	}
	many, one := staged(`{"all":true}`), staged(`{"housing_unit":"elm-1"}`)
	b.run([]scenario{
		{request: many + "/pause", header: without, status: 200},
		{request: many + "/resume", header: without, status: 403, has: has("needs the right settings")},
		{request: many + "/release", header: without, status: 403},
		{request: many + "/resume", header: with, status: 200, has: has(`"status":"running"`)},
		{request: one + "/pause", header: without, status: 200},
		{request: one + "/resume", header: without, status: 200},
		{request: "POST /tokens", header: without, body: `{"name":"t","role":"operator","rights":["settings"]}`, status: 403},
		{request: "GET /session", status: 200, has: has(`"settings"`)},
	})
}

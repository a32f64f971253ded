package console_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store/commandrules"
)

const emergencyShed = `{"name":"shed","params":{"target_c":27},"priority":"emergency","for":"1h","target":`

func TestReplacedCommandRefusesACancelAndASecondSuccessor(t *testing.T) {
	b := newBench(t)
	body := emergencyShed + `{"all":true}}`
	old := b.send(body)
	replace := scenario{request: "POST /commands?replaces=" + old, header: http.Header{"Idempotency-Key": {"k"}}, body: body, status: 201}
	b.run([]scenario{replace, replace})
	next := must(api.Get[api.Command](t.Context(), b.Client, "/commands/"+old)).ReplacedBy
	b.run([]scenario{
		{request: "GET /commands/" + old, status: 200, has: has(`"status":"replaced"`, `"canceled_at":null`, `"replacer":{"kind":"person","name":"admin"}`)},
		{request: "POST /commands/" + old + "/cancel", status: 409, has: has("by admin with command " + next)},
		{request: "POST /commands/preview?replaces=" + old, body: body, status: 409, has: has(next)},
		{request: "POST /commands?repeats=" + next, body: shedAll, status: 422, has: has("priority")},
		{request: "POST /commands?replaces=none", body: body, status: 404},
		{request: "POST /commands/" + next + "/cancel", status: 200, has: has(`"status":"canceled"`, `"canceled_at":"`, `"canceled_by":{"kind":"person","name":"admin"}`)},
		{request: "POST /commands?replaces=" + next, body: body, status: 409, has: has("canceled by admin")},
		{request: "GET /commands?folded=true", status: 200, has: has(old, next), lacks: has(`"name":"cancel"`)},
		{request: "GET /commands/" + next + "/cancels", status: 200, has: has(`"name":"cancel","params":{"id":"` + next)},
	})
}

func TestEmergencyIsSummedUpOnceWithWhomItHolds(t *testing.T) {
	b := newBench(t)
	want := func(phase string, holding, returning int) api.Emergency {
		t.Helper()
		items := must(api.Get[api.Emergencies](t.Context(), b.Client, "/emergencies/summary")).Items
		if len(items) != 1 || items[0].Phase != phase || items[0].Holding.Devices != holding || items[0].Returning != returning {
			t.Fatalf("got %+v, want one that is %s, holds %d and has %d returning", items, phase, holding, returning)
		}
		return items[0]
	}
	later := b.send(emergencyShed + `{"all":true},"starts_at":"` + time.Now().Add(8*time.Hour).Format(time.RFC3339) + `"}`)
	want("scheduled", 3, 0)
	b.run([]scenario{{request: "POST /commands/" + later + "/cancel", status: 200, has: has(`"never_started":true`)}})

	id := b.send(emergencyShed + `{"all":true}}`)
	b.reply(id, 0, command.Succeeded, command.Remark{})
	b.reply(id, 1, command.Failed, command.Remark{})
	b.reply(id, 3, command.Succeeded, command.Remark{})
	want("in_force", 2, 0)
	b.run([]scenario{{request: "POST /commands?repeats=" + id, body: emergencyShed + `{"devices":["ac-2"]}}`, status: 201}})
	want("in_force", 3, 0)
	b.send(`{"name":"restore","target":{"device":"000123"}}`)
	if got := want("in_force", 2, 1); got.Command.ID != id || !slices.Equal(got.Holding.Neighborhoods, []string{"north"}) {
		t.Errorf("%s holds %v, want %s to hold north", got.Command.ID, got.Holding, id)
	}
	b.run([]scenario{{request: "POST /commands/" + id + "/cancel", status: 200}})
	want("returning", 0, 2)
}

func TestEventsCommandsAreOneEmergency(t *testing.T) {
	b := newBench(t)
	now := time.Now()
	for device := range uint32(2) {
		request := command.Request{Name: "shed", Params: []byte(`{"duty_percent":0}`), Target: fleet.Target{All: true}, Priority: command.Emergency, EndsAt: now.Add(time.Hour)}
		call := must(request.Command(access.Actor{Kind: access.ByEvent, Name: "e1"}, now))
		must(b.store.AcceptCommand(t.Context(), commandrules.Submission{Command: call, Audience: roaring.BitmapOf(device)}))
	}
	if items := must(api.Get[api.Emergencies](t.Context(), b.Client, "/emergencies/summary")).Items; len(items) != 1 || items[0].Holding.Devices != 2 {
		t.Errorf("got %+v, want one that holds 2", items)
	}
}

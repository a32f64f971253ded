package console_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

const shedAll = `{"name":"shed","params":{"target_c":27},"target":{"all":true},"for":"2h"}`

func TestFaultyCommandIsRefusedAndNothingIsSent(t *testing.T) {
	var scenarios []scenario
	for body, detail := range map[string]string{
		`{"name":"x"}`:                                                "target",
		`{"name":"x","target":{}}`:                                    "target is missing",
		`{"name":"x","target":{"all":false}}`:                         "target is missing",
		`{"name":"x","target":{"all":true,"feeder":""}}`:              "feeder is empty",
		`{"name":"x","target":{"all":true,"devices":[]}}`:             "devices is empty",
		`{"name":"x","target":{"tag":"pool","Feeder":"f1"}}`:          `"target.Feeder" is not known`,
		`{"name":"x","target":{"feeder":"f9"}}`:                       "no device is in",
		`{"name":"x","target":{"all":true},"rollout":{}}`:             `rollout has no stages`,
		`{"name":"x","target":{"all":true},"ttl":"soon"}`:             "not a duration",
		`{"name":"x","target":{"all":true},"ttl":90}`:                 "ttl: expected string",
		`{"name":"x","target":{"all":true},"ends_at":"tomorrow"}`:     "RFC 3339",
		`{"name":"shed","target":{"all":true},"params":{"target":1}}`: "needs an end",
	} {
		scenarios = append(scenarios, scenario{request: "POST /commands", body: body, status: 422, has: has(detail)})
	}
	newBench(t).run(append(scenarios,
		scenario{request: "POST /commands", body: `{"name":"x","target":{"tag":"pool","feeder":null}}`, status: 422, has: has(`"feeder" is null`)},
		scenario{request: "POST /commands/preview", body: shedAll, status: 200, has: has(`"total":4,"online":0,"offline":3,"exempt":1`)},
		scenario{request: "GET /commands", status: 200, has: has(`"items":[]`)},
	))
}

func TestParamsAndResultsPassByteForByte(t *testing.T) {
	const exact = `{"z":18446744073709551617,"a":[1.10,1e999,"<é\u00e9&>"]}`
	b := newBench(t)
	id := b.send(`{"name":"x","target":{"device":"000123"},"params":` + exact + `}`)
	b.reply(id, 3, command.Succeeded, command.Remark{Result: json.RawMessage(exact)})
	b.run([]scenario{
		{request: "GET /commands/" + id, status: 200, has: has(`"params":`+exact, `"sent_by":{"kind":"person","name":"admin"}`)},
		{request: "GET /commands/" + id + "/deliveries", status: 200, has: has(`"device":"000123"`, `"result":`+exact)},
	})
}

func TestRepeatWithAnIdempotencyKeySendsNothing(t *testing.T) {
	key := http.Header{"Idempotency-Key": {"k1"}}
	newBench(t).run([]scenario{
		{request: "POST /commands", header: key, body: shedAll, status: 201, has: has(`"seq":1,`)},
		{request: "POST /commands", header: key, body: shedAll, status: 201, has: has(`"seq":1,`)},
		{request: "POST /commands", header: key, body: `{"name":"x","target":{"all":true}}`, status: 409, has: has("use a new key")},
		{request: "POST /commands", body: shedAll, status: 201, has: has(`"seq":2,`)},
	})
}

func TestEveryDeviceOfACommandIsAccountedFor(t *testing.T) {
	b := newBench(t)
	id := b.send(shedAll)
	b.reply(id, 0, command.Declined, command.Remark{Reason: "opted out"})
	command := "/commands/" + id
	b.run([]scenario{
		{request: "DELETE /devices/000123", status: 204},
		{request: "GET " + command, status: 200, has: has(`"total":4`, `"declined":1`, `"exempt":1`, `"failed":0`, `"starts_at":null`, `"in_force":true`)},
		{request: "GET " + command + "/deliveries", status: 200, has: has("ac-1", "ac-2", "AC-3", "000123")},
		{request: "GET " + command + "/deliveries?state=declined", status: 200,
			has: has(`{"items":[{"device":"ac-1","state":"declined","reason":"opted out","result":null}],"next":""}`)},
		{request: "GET " + command + "/deliveries?state=failed", status: 200, has: has(`"items":[]`)},
		{request: "GET " + command + "/deliveries?state=done", status: 422, has: has("succeeded")},
		{request: "GET /devices/ac-1/commands", status: 200, has: has(id, `"state":"declined","reason":"opted out"`)},
		{request: "POST " + command + "/cancel", status: 200, has: has(`"queued":0`, `"in_force":false`)},
		{request: "GET /commands/none", status: 404},
		{request: "POST /commands/none/cancel", status: 404},
		{request: "GET /commands/none/deliveries", status: 404},
	})
}

func TestReplacementNamesItsPredecessorAndTakesItsPlaceInForce(t *testing.T) {
	const keyed = `{"name":"shed","params":{"target_c":27},"target":{"all":true},"for":"2h","replace_key":"peak"}`
	b := newBench(t)
	oldest, replaced := b.send(shedAll), b.send(keyed)
	b.send(`{"name":"report_state","target":{"all":true}}`)
	newest := b.send(keyed)

	first := must(api.Call[api.Page[api.Command]](t.Context(), b.Client, http.MethodGet, "/commands?in_force=true&limit=1", nil))
	if got := first.Items[0]; got.ID != newest || got.Replaces != replaced {
		t.Errorf("got %s in place of %s, want %s in place of %s", got.ID, got.Replaces, newest, replaced)
	}
	b.run([]scenario{
		{request: "GET /commands?in_force=true&limit=1&cursor=" + first.Next, status: 200, has: has(oldest, `"next":""`), lacks: has(replaced)},
	})
}

package console_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

func eventBody(more string) string {
	return `{"name":"peak","target":{"all":true},"reduce_kw":5,"for":"2h"` + more + `}`
}

func TestBadEventIsRefusedWithItsCause(t *testing.T) {
	var scenarios []scenario
	for body, cause := range map[string]string{
		`{"name":"peak","target":{"all":true},"reduce_kw":5}`:                                  "needs one end",
		`{"name":"peak","target":{"all":true},"reduce_kw":5,"ends_at":"2020-01-01T00:00:00Z"}`: "give an end after",
		`{"name":"peak","target":{"all":true},"reduce_kw":5,"for":"25h"}`:                      "the most is 24 hours",
		`{"name":"peak","target":{"all":true},"reduce_kw":-5,"for":"1h"}`:                      "reduce_kw is -5",
		`{"name":" ","target":{"all":true},"reduce_kw":5,"for":"1h"}`:                          "name is empty",
		`{"name":"peak","target":{},"reduce_kw":5,"for":"1h"}`:                                 "target is missing",
		`{"name":"peak","target":{"feeder":"f9"},"reduce_kw":5,"for":"1h"}`:                    "no device is in",
		eventBody(`,"starts_at":"2999-01-01T00:00:00Z"`):                                       "30 days ahead",
		eventBody(`,"ceiling_c":84`):                                                           "ceiling_c is 84",
		eventBody(`,"ceiling_c":35`):                                                           "pass 32 °C",
		eventBody(`,"precool":"-1h"`):                                                          "precool is",
		eventBody(`,"restore":"5h"`):                                                           "restore is",
		`{"name":"peak","target":{"all":true},"reduce_kw":5,"for":"6h"}`:                       "its return 1h0m0s, and a home may be held back for 6h0m0s",
		eventBody(`,"zone":"Texas"`):                                                           "America/Chicago",
		eventBody(`,"control_percent":100`):                                                    "control_percent is 100",
		eventBody(`,"priority":"emergency","control_percent":10`):                              "holds nobody back",
		eventBody(`,"reduce_mw":1`):                                                            "reduce_mw",
	} {
		for _, request := range []string{"POST /events", "POST /events/preview"} {
			scenarios = append(scenarios, scenario{request: request, body: body, status: http.StatusUnprocessableEntity, has: has(cause)})
		}
	}
	newBench(t).run(append(scenarios, scenario{request: "GET /events", status: http.StatusOK, has: has(`"items":[]`)}))
}

func TestEventIsCreatedOnceChangedAndCanceled(t *testing.T) {
	b := newBench(t)
	request := api.EventRequest{Name: "first", Target: api.Target{All: true}, ReduceKW: 5, For: new(fleet.Duration(time.Hour))}
	id := must(api.PostOnce[api.Event](t.Context(), b.Client, "/events", request, "key")).ID
	if again := must(api.PostOnce[api.Event](t.Context(), b.Client, "/events", request, "key")).ID; again != id {
		t.Errorf("a repeat made event %s beside %s", again, id)
	}
	at := func(method, rest string) string { return fmt.Sprintf("%s /events/%s%s", method, id, rest) }
	b.run([]scenario{
		{request: "POST /events", header: http.Header{"Idempotency-Key": {"key"}}, body: eventBody(""), status: http.StatusConflict},
		{request: "POST /events/preview", body: eventBody(""), status: http.StatusOK, has: has(`"shortfall_kw":5`, `{"reason":"exempt","count":1,"devices":["AC-3"]}`)},
		{request: "POST /events", body: eventBody(""), status: http.StatusCreated, has: has(`"ceiling_c":29`, `"restore":"1h0m0s"`), lacks: has("seed")},
		{request: at("PATCH", ""), body: `{"reduce_kw":7}`, status: http.StatusOK, has: has(`"reduce_kw":7`)},
		{request: at("PATCH", ""), body: `{}`, status: http.StatusUnprocessableEntity, has: has("nothing to change")},
		{request: at("GET", "/report"), status: http.StatusOK, has: has(`"delivered_kw":null`, "No device has been called")},
		{request: at("GET", "/report.csv"), status: http.StatusOK, has: has("start,end,phase,")},
		{request: at("POST", "/cancel"), status: http.StatusOK, has: has(`"phase":"canceled"`)},
		{request: at("POST", "/cancel"), status: http.StatusOK},
		{request: at("PATCH", ""), body: `{"reduce_kw":9}`, status: http.StatusConflict, has: has("is over")},
		{request: "GET /audit", status: http.StatusOK, has: has(`"event":"`+id+`"`, `"reduce_kw":7`)},
		{request: "GET /events/nothing/report", status: http.StatusNotFound},
	})
	first := must(api.Call[api.Page[api.Event]](t.Context(), b.Client, http.MethodGet, "/events?limit=1", nil))
	b.run([]scenario{{request: "GET /events?limit=1&cursor=" + first.Next, status: http.StatusOK, has: has(`"name":"first"`, `"next":""`)}})
}

func TestMeasurementIsOfAnyPastWindowOrOfAShed(t *testing.T) {
	b := newBench(t)
	start := time.Now().UTC().Truncate(time.Hour).Add(-2 * time.Hour)
	for back := range 22 {
		then := start.AddDate(0, 0, -back)
		kw := map[bool]int{true: 1, false: 3}[back == 0]
		b.report(0, time.Now(), fmt.Sprintf(`[{"time":%d,"power_kw":3},{"time":%d,"power_kw":3},{"time":%d,"power_kw":%d}]`,
			then.Add(-2*time.Hour).Unix(), then.Add(-time.Hour).Unix(), then.Unix(), kw))
	}
	window := func(from, to time.Time, more string) string {
		return fmt.Sprintf(`{"target":{"all":true},"starts_at":%q,"ends_at":%q%s}`, from.Format(time.RFC3339), to.Format(time.RFC3339), more)
	}
	of := func(command string) string { return fmt.Sprintf(`{"command":%q}`, command) }
	shed := b.send(`{"name":"shed","params":{"duty_percent":0},"target":{"all":true},"for":"1h"}`)
	b.reply(shed, 0, command.Succeeded, command.Remark{})
	const measure = "POST /measurements"
	end := start.Add(time.Hour)
	b.run([]scenario{
		{request: measure, body: window(start, end, ""), status: 200, has: has(`"actual_kw":1,"baseline_kw":3,"delivered_kw":2,"low_kw":2,"high_kw":2`, `"measured":1`, "leave out")},
		{request: measure, body: window(end, start, ""), status: 422, has: has("give an end after")},
		{request: measure, body: window(start, end.Add(3*time.Hour), ""), status: 422, has: has("yet to come")},
		{request: measure, body: window(start, end, `,"zone":"Texas"`), status: 422, has: has("America/Chicago")},
		{request: measure, body: window(start, end, `,"command":"c"`), status: 422, has: has("give either")},
		{request: measure, body: `{"target":{"all":true}}`, status: 422, has: has("starts_at is missing")},
		{request: measure, body: `{"command":"nothing"}`, status: 404},
		{request: measure, body: of(b.send(`{"name":"report_state","target":{"all":true}}`)), status: 422, has: has("is no shed")},
		{request: measure, body: of(shed), status: 200, has: has(`"starts_at"`, `"devices":1`)},
	})
}

package console_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

func TestOverviewCountsTheFleetBeforeAnyReading(t *testing.T) {
	newBench(t).run([]scenario{
		{request: "GET /census", status: 200, has: has(`{"devices":4,"online":0,"exempt":1,"never_connected":4}`)},
		{request: "GET /scale-units", status: 200, has: has(`"devices":4`, `"capacity":50000`)},
		{request: "GET /rollups/latest", status: 200, has: has(`"items":[]`)},
		{request: "GET /rollups/trend", status: 200, has: has(`"points":[]`)},
		{request: "GET /rollups/trend?hours=0", status: 422, has: has("hours")},
	})
}

func TestEmergenciesAreListedWhileTheyAreInForce(t *testing.T) {
	b := newBench(t)
	const shed = `{"name":"shed","params":{"target_c":27},"target":{"all":true},"for":"1h"`
	emergency, ordinary := b.send(shed+`,"priority":"emergency"}`), b.send(shed+"}")
	b.run([]scenario{
		{request: "GET /emergencies", status: 200, has: has(emergency), lacks: has(ordinary)},
		{request: "POST /commands/" + emergency + "/cancel", status: 200},
		{request: "GET /emergencies", status: 200, has: has(`"items":[]`)},
	})
}

func TestNextTimesKeepToTheZoneAndTheSeason(t *testing.T) {
	newBench(t).run([]scenario{
		{
			request: "GET /cron/next?cron=0+0+14+*+*+%3F&zone=America/Chicago&first_date=2090-07-01&last_date=2090-07-03&excluded_dates=2090-07-02",
			status:  200, has: has(`["2090-07-01T19:00:00Z","2090-07-03T19:00:00Z"]`),
		},
		{request: "GET /cron/next?cron=0+0+14+*+*+8", status: 422, has: has("day of week 8")},
	})
}

func TestMailboxHoldsACommandUntilItsReply(t *testing.T) {
	b := newBench(t)
	answered := b.send(`{"name":"report_state","target":{"all":true}}`)
	waiting := b.send(`{"name":"report_state","target":{"device":"ac-1"}}`)
	b.reply(answered, 0, command.Succeeded, command.Remark{})
	b.run([]scenario{
		{request: "GET /devices/ac-1/mailbox", status: 200, has: has(waiting), lacks: has(answered)},
		{request: "GET /devices/ac-2/mailbox", status: 200, has: has(answered), lacks: has(waiting)},
		{request: "GET /devices/ac-9/mailbox", status: 404},
	})
}

func TestExportOfDeliveriesKeepsAReasonFromBeingAFormula(t *testing.T) {
	b := newBench(t)
	id := b.send(`{"name":"report_state","target":{"all":true}}`)
	b.reply(id, 0, command.Failed, command.Remark{Reason: "=1+1"})
	b.run([]scenario{
		{request: "GET /commands/" + id + "/deliveries.csv", status: 200, has: has("device,state,reason,result", "ac-1,failed,'=1+1", "ac-2,queued")},
		{request: "GET /commands/" + id + "/deliveries.csv?state=failed", status: 200, has: has("ac-1"), lacks: has("ac-2")},
		{request: "GET /commands/none/deliveries.csv", status: 404},
	})
}

func TestEveryViewGetsTheAppUnderItsContentPolicy(t *testing.T) {
	b := newBench(t)
	browser := http.Header{"Authorization": nil, "Accept": {"text/html"}}
	status, header, page := b.do(scenario{request: "GET //devices/id/ac-1", header: browser})
	if policy := header.Get("Content-Security-Policy"); status != 200 || !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("status %d, under the policy %q", status, policy)
	}

	script, err := http.Get(b.URL + regexp.MustCompile(`/assets/[^"]+\.js`).FindString(page))
	b.check(err)
	defer script.Body.Close()
	if !script.Uncompressed || len(must(io.ReadAll(script.Body))) == 0 || !strings.Contains(script.Header.Get("Cache-Control"), "immutable") {
		t.Errorf("the app's script is not packed and cacheable: %v", script.Header)
	}
	b.run([]scenario{
		{request: "GET /gadgets", header: http.Header{"Accept": {"text/html"}}, status: 404},
		{request: "GET //assets/gone.js", status: 404},
	})
}

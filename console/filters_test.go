package console_test

import (
	"encoding/json"
	"testing"

	"github.com/kingfleet/kingfleet/internal/api"
)

func TestFilterOverlooksCaseAndSpacesAndATargetDoesNot(t *testing.T) {
	newBench(t).run([]scenario{
		{request: "GET /devices?feeder=%20F2%20", status: 200, has: has(`"total":2`)},
		{request: "GET /devices?feeder=F2&neighborhood=North&housing_unit=ELM-1%20", status: 200, has: has(`"total":1`, "ac-2")},
		{request: "GET /devices?tag=POOL&search=%20ac-3%20", status: 200, has: has(`"total":1`, "AC-3")},
		{request: "GET /devices.csv?feeder=F1", status: 200, has: has("ac-1"), lacks: has("ac-2")},
		{request: "GET /devices?feeder=f", status: 200, has: has(`"total":0`)},
		{request: "POST /commands", body: `{"name":"report_state","target":{"feeder":"F2"}}`, status: 422},
		{request: "POST /devices", body: `{"id":"ac-9","feeder":"F2"}`, status: 201},
		{request: "GET /devices?feeder=F2", status: 200, has: has(`"total":1`, "ac-9")},
		{request: "GET /device-filters/feeder?prefix=F", status: 200, has: has(`["F2","f1","f2"]`)},
		{request: "GET /device-filters/neighborhood?prefix=%20So", status: 200, has: has(`["south"]`)},
		{request: "GET /device-filters/tag", status: 200, has: has(`["pool"]`)},
	})
}

func TestAuditLogIsSearchedByPartOfAName(t *testing.T) {
	b := newBench(t)
	ada := b.newUser("ada@example.com", callers['A'])
	spec := `"name":"meter-sync","group":"billing","cron":"@daily","command":{"name":"unlock","target":{"all":true},"params":{"pin":`
	job := must(api.Post[api.Job](t.Context(), b.Client, "/jobs", json.RawMessage(`{`+spec+`"old"}}}`)))
	b.run([]scenario{
		{request: "PUT /jobs/" + job.ID, header: ada, body: `{"version":1,` + spec + `"hush"}}}`, status: 200},
		{request: "POST /jobs/" + job.ID + "/pause", status: 200},
		{request: "PATCH /devices/ac-1", header: ada, body: `{"feeder":"f7"}`, status: 200},
		{request: "GET /audit?search=%20Ada@Ex", status: 200, has: has("edit-a-job", `{"field":"feeder","from":"f1","to":"f7"}`), lacks: has("pause-a-job")},
		{request: "GET /audit?search=METER", status: 200, lacks: has("ac-1", "hush"),
			has: has("create-a-job", `"title":"billing/meter-sync"`, `{"field":"command"}`, `{"field":"paused","from":false,"to":true}`)},
	})
	one := must(api.Get[api.Page[api.AuditEntry]](t.Context(), b.Client, "/audit?search=meter&limit=2"))
	b.run([]scenario{{request: "GET /audit?search=meter&limit=1&cursor=" + one.Next, status: 200, has: has("create-a-job", `"next":""`)}})
}

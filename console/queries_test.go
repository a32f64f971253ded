package console_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func at(path string, pairs ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		query.Add(pair[0], pair[1])
	}
	return "GET " + path + "?" + query.Encode()
}

func TestQueriesWorkWhereverATargetDoes(t *testing.T) {
	b := newBench(t)
	for device, payload := range []string{`{"power_kw":1}`, `{"power_kw":2}`, `{"power_kw":3}`} {
		b.report(fleet.DeviceNumber(device), time.Now(), payload)
	}
	testbed.Eventually(t, "a query to find the readings", func() bool { // nothing else follows them here
		_, _, body := b.do(scenario{request: at("/devices", "where", "reported.power_kw >= 2")})
		return strings.Contains(body, `"total":2`)
	})
	const pool = `"pool" in tags`
	b.run([]scenario{
		{request: "PUT /groups/pools", body: `{"where":"\"pool\" in tags"}`, status: 200, has: has(`"devices":2`)},
		{request: at("/devices", "where", `feeder != "f1"`), status: 200, has: has(`"total":2`), lacks: has("000123")},
		{request: at("/devices", "group", "pools", "except", "exempt"), status: 200, has: has(`"total":1`, "ac-1")},
		{request: at("/devices.csv", "where", pool, "except", `{"device":"ac-1"}`), status: 200, has: has("AC-3"), lacks: has("ac-1", "ac-2")},
		{request: at("/devices", "except", `{"feder":"f1"}`), status: 422},
		{request: at("/devices", "where", `online and fedder == "f1"`), status: 422, has: has(`"position":12`, "no device has fedder")},
		{request: at("/devices", "group", "pool"), status: 422, has: has("there is no group")},
		{request: at("/load", "group", "pools"), status: 200, has: has(`"devices":2`, `"sum":4`)},
		{request: at("/load", "feeder", "f2", "except", pool), status: 200, has: has(`"devices":1`, `"sum":2`)},
		{request: at("/rollups", "group", "pools"), status: 422},
		{request: at("/breakdown", "by", "neighborhood", "by", "rated_kw", "except", `id == "AC-3"`), status: 200,
			has: has(`"total":3`, `{"values":["north","3.5"],"devices":2,`, `{"values":[null,null],"devices":1,`)},
		{request: at("/breakdown", "by", "attributes.modle"), status: 422},
		{request: "GET /query-fields", status: 200, has: has(`{"name":"tags","kind":"list"}`)},
		{request: "POST /targets/count", body: `{"group":"pools"}`, status: 200, has: has(`"devices":2`, `"exempt":1`)},
		{request: "POST /targets/count", body: `{"all":true,"except":{"where":null}}`, status: 422},
		{request: "POST /targets/count", body: `{"all":true,"except":{"device":"ac-1"},"except":{"device":"ac-2"}}`, status: 422, has: has("twice")},
		{request: "POST /targets/count", body: `{"all":true,"except":{"device":"ac-1","feeder":"f2"}}`, status: 422, has: has("every key of except")},
		{request: "POST /targets/count", body: `{"all":true,"except":{"where":"id == 124"}}`, status: 422, has: has("leave nobody out")},
		{request: "POST /targets/count", body: `{"all":true,"except":{"where":"id == 123"}}`, status: 200, has: has(`"devices":3`)},
		{request: at("/devices.csv", "except", "exempt", "except", pool), status: 422, has: has("twice")},
		{request: "GET /devices?except=%zz", status: 422, has: has("percent sign")},
		{request: "POST /commands", body: `{"name":"report_state","target":{"all":true,"except":{"tag":"poool"}}}`, status: 422, has: has("leave nobody out")},
		{request: "POST /commands/preview", body: `{"name":"report_state","target":{"where":"has(feeder)","except":{"group":"pools"}}}`, status: 200, has: has(`"total":1`)},
		{request: "POST /events/preview", body: `{"name":"peak","target":{"group":"pools"},"reduce_kw":1,"for":"1h"}`, status: 200, has: has(`"total":2`)},

		// A query that picks one exempt home is still a group.
		{request: "POST /commands/preview", body: `{"name":"set_mode","params":{"mode":"off"},"target":{"device":"AC-3"}}`, status: 200, has: has(`"exempt":0`)},
		{request: "POST /commands/preview", body: `{"name":"set_mode","params":{"mode":"off"},"target":{"where":"id == \"AC-3\""}}`, status: 200, has: has(`"exempt":1`)},
	})
}

func TestRestoreToAQueryFreesThoseThatLeftItAndNoExceptedDevice(t *testing.T) {
	b := newBench(t)
	const target = `"target":{"where":"neighborhood == \"north\""`
	shed := b.send(`{"name":"shed","params":{"target_c":27},"for":"1h",` + target + `}}`)
	b.run([]scenario{
		{request: "PATCH /devices/ac-2", body: `{"neighborhood":"east"}`, status: 200},
		{request: "POST /commands", body: `{"name":"restore",` + target + `,"except":{"device":"ac-2"}}}`, status: 201},
		{request: "GET /commands/" + shed, status: 200, has: has(`"canceled":1`, `"queued":1`)},
		{request: "POST /commands", body: `{"name":"restore",` + target + `}}`, status: 201},
		{request: "GET /commands/" + shed, status: 200, has: has(`"canceled":2`)},
	})
}

func TestAGroupInUseIsKeptAndGuarded(t *testing.T) {
	b := newBench(t)
	operator := bearer(b.newToken("operator", access.Access{Role: access.Operator}))
	job := func(name, command string) string {
		return fmt.Sprintf(`{"name":%q,"cron":"0 0 12 * * ?","zone":"UTC","command":%s}`, name, command)
	}
	b.run([]scenario{
		{request: "PUT /groups/north", body: `{"where":"neighborhood == \"north\""}`, header: operator, status: 200},
		{request: "PUT /groups/near", body: `{"where":"group(\"north\") or feeder == \"f1\""}`, header: operator, status: 200},
		{request: "PUT /groups/north", body: `{"where":"group(\"near\")"}`, status: 422, has: has("near uses north uses near")},
		{request: "PUT /groups/typo", body: `{"where":"attributes.modle != \"X\""}`, status: 422, has: has(`"position":1`)},
		{request: "PUT /groups/a%20b", body: `{"where":"online"}`, status: 422},
		{request: "PUT /groups/north", body: `{"where":"online"}`, header: ifMatch(b.tagOf("/devices/ac-1")), status: 412},
		{request: "DELETE /groups/north", status: 409, has: has(`group "near"`)},

		{request: "POST /jobs", body: job("warm", `{"name":"set_target","params":{"target_c":25},"target":{"group":"near"}}`), status: 201},
		{request: "PUT /groups/north", body: `{"where":"has(id)"}`, header: operator, status: 403, has: has("settings", "warm")},
		{request: "PUT /groups/north", body: `{"where":"neighborhood == \"north\"","description":"Uphill"}`, header: operator, status: 200},
		{request: "DELETE /groups/near", status: 409, has: has("warm")},

		{request: "PUT /groups/spared", body: `{"where":"feeder == \"f1\""}`, header: operator, status: 200},
		{request: "POST /events", body: `{"name":"fault","priority":"emergency","target":{"all":true,"except":{"group":"spared"}},"reduce_kw":1,"for":"1h"}`, status: 201},
		{request: "PUT /groups/spared", body: `{"where":"exempt"}`, header: operator, status: 403, has: has("emergencies", "fault")},
		{request: "DELETE /groups/spared", status: 409},
		{request: "GET /groups/spared", status: 200, has: has(`"kind":"event"`, `"devices":1`)},
		{request: "PATCH /devices/ac-2", body: `{"feeder":"f1"}`, status: 200},
		{request: "GET /groups/spared", status: 200, has: has(`"devices":2`)},

		{request: "PUT /groups/unused", body: `{"where":"online"}`, status: 200},
		{request: "DELETE /groups/unused", header: operator, status: 204},
		{request: "GET /groups", status: 200, has: has("north"), lacks: has("unused", "typo")},
	})
}

package console_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
)

var stranger = http.Header{"Authorization": nil}

func TestProbesAndTheDocumentNeedNoToken(t *testing.T) {
	b := newBench(t)
	b.run([]scenario{
		{request: "GET //healthz", header: stranger, status: 200},
		{request: "GET //readyz", header: stranger, status: 200},
		{request: "GET //metrics", header: stranger, status: 200, has: has("up 1")},
		{request: "GET //", header: stranger, status: 200, has: has("/api/v1/openapi.json"), lacks: has("http:", "https:")},
		{request: "GET /openapi.json", header: stranger, status: 200, has: has(`"openapi":"3.1.0"`, "Idempotency-Key", "multipart/form-data"), lacks: has("https:")},
	})
	b.unready.Store(new(errors.New("it owns no slot")))
	b.run([]scenario{
		{request: "GET //readyz", status: 503, has: has("it owns no slot")},
		{request: "GET //healthz", status: 200},
	})
}

func TestMalformedRequestGetsAProblemThatNamesTheFault(t *testing.T) {
	nested := func(depth int) string {
		return `{"name":"x","target":{"all":true},"params":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	newBench(t).run([]scenario{
		{request: "GET /gadgets", status: 404, has: has("openapi.json")},
		{request: "PUT /devices", status: 405, has: has("GET or POST")},
		{request: "GET /devices?colour=red", status: 422, has: has(`"colour" is not known`)}, //nolint:misspell // the fault under test
		{request: "GET /devices?limit=1001", status: 422, has: has("limit", "1000")},
		{request: "GET /devices?limit=0", status: 422, has: has("limit")},
		{request: "GET /devices?cursor=abc", status: 422, has: has("cursor")},
		{request: "GET /commands?cursor=-1", status: 422, has: has("cursor")},
		{request: "POST /devices", status: 400, has: has("body is required")},
		{request: "POST /devices", body: `{"id":`, status: 400, has: has("not JSON")},
		{request: "POST /devices", body: `{"id":"a"}{"id":"b"}`, status: 400, has: has("one JSON object")},
		{request: "POST /devices", body: "{\"id\":\"a\",\"feeder\":\"\xe9\"}", status: 400, has: has("UTF-8")},
		{request: "POST /devices", body: `null`, status: 422},
		{request: "POST /devices", body: `{"id":123}`, status: 422, has: has("id: expected string")},
		{request: "POST /devices", body: `{"id":"a","key":"hush","Exempt":true}`, status: 422, has: has(`"Exempt" is not known`), lacks: has("hush")},
		{request: "POST /devices", body: `{"id":"a"}`, header: http.Header{"Content-Type": {"text/plain"}}, status: 415, has: has("application/json")},
		{request: "POST /devices", body: `{"id":"a"}` + strings.Repeat(" ", 1<<20), status: 413, has: has("1 MiB")},
		{request: "POST /commands", body: nested(32), status: 201},
		{request: "POST /commands", body: nested(33), status: 400, has: has("the most is 32")},
		{request: "GET /devices/a", status: 404},
	})
}

func TestStoreFailureIsA503(t *testing.T) {
	b := newBench(t)
	b.check(b.store.Close())
	b.run([]scenario{
		{request: "POST /commands", body: `{"name":"x","target":{"all":true}}`, status: 503, has: has("try again")},
		{request: "POST /devices", body: `{"id":"a"}`, status: 503, lacks: has(`"key"`)},
		{request: "POST /devices/import", body: "id\na\n", status: 503},
		{request: "GET /devices", status: 503},
	})
}

package compat

import (
	"strings"
	"testing"
)

const releasedDocument = `{
"paths": {"/jobs": {"post": {
	"operationId": "add", "security": [{}],
	"parameters": [{"name": "limit", "in": "query", "schema": {"type": "integer", "minimum": 1, "maximum": 1000, "default": 100}}],
	"requestBody": {"content": {"json": {"schema": {"$ref": "#/components/schemas/In"}}}},
	"responses": {"201": {"content": {"json": {"schema": {"$ref": "#/components/schemas/Out"}}}}}}}},
"components": {"schemas": {
	"In": {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}, "overlap": {"enum": ["skip", "queue"]}}},
	"Out": {"type": "object", "required": ["id"], "properties": {"id": {"type": "integer"}, "next": {"$ref": "#/components/schemas/Out"}}}}}}`

func TestOnlyAChangeThatFailsAClientBreaksTheDocument(t *testing.T) {
	released, err := FromOpenAPI([]byte(releasedDocument))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, new, breaks string }{
		{`"paths": {`, `"paths": {"/runs": {"get": {"requestBody": {"required": true}}},`, ""},
		{`"name": {`, `"zone": {"type": "object", "required": ["city"]}, "name": {`, ""},
		{`"id": {`, `"slot": {"type": ["integer", "null"]}, "id": {`, ""},
		{`"queue"`, `"queue", "replace"`, ""},
		{`["name"]`, `[]`, ""},
		{`1000`, `2000`, ""},
		{`Out`, `Job`, ""},

		{`"/jobs"`, `"/tasks"`, "gone: POST /jobs: is add"},
		{`"201"`, `"200"`, "answers 201"},
		{`[{}]`, `[{"token": []}]`, "requires credentials"},
		{`"overlap"`, `"overlaps"`, "$.overlap: exists"},
		{`, "queue"`, ``, "may be queue"},
		{`["name"]`, `["name", "overlap"]`, "requires the field overlap"},
		{`"in": "query"`, `"in": "query", "required": true`, "requires query limit"},
		{`1000`, `500`, "requires maximum"},
		{`"minimum": 1`, `"minimum": 2`, "requires minimum"},
		{`"default": 100`, `"default": 10`, "defaults to 100"},
		{`{"type": "string"}`, `{"type": "string", "maxLength": 8}`, "requires maxLength"},
		{`["id"]`, `[]`, "always has id"},
		{`{"type": "integer"}`, `{"type": "string"}`, "$.id: is integer"},
		{`{"type": "integer"}`, `{"type": ["integer", "null"]}`, "handling null"},
	} {
		changed, err := FromOpenAPI([]byte(strings.ReplaceAll(releasedDocument, c.old, c.new)))
		if err != nil {
			t.Fatal(err)
		}
		wantBreak(t, c.new, changed, released, c.breaks)
	}
}

// wantBreak requires a break that mentions want, or none if want is empty.
func wantBreak(t *testing.T, change string, changed, released Surface, want string) {
	t.Helper()
	if got := strings.Join(changed.breaks(released), "\n"); (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("%s: got the breaks %q, want %q", change, got, want)
	}
}

package console_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/test/compat"
)

func TestRESTKeepsItsPromises(t *testing.T) {
	document := must(api.Call[json.RawMessage](t.Context(), newBench(t).Client, http.MethodGet, "/openapi.json", nil))
	var indented bytes.Buffer
	if err := json.Indent(&indented, append(document, '\n'), "", "\t"); err != nil {
		t.Fatal(err)
	}
	compat.Check(t, "testdata/openapi.json", indented.Bytes(), compat.FromOpenAPI)
}

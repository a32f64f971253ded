package console

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// decodeBody is called twice for each body: into an any, which huma checks
// against the schema, and then into the route's type.
func decodeBody(body []byte, into any) error {
	if !utf8.Valid(body) {
		return fleet.Invalidf("the body is not valid UTF-8; encode it as UTF-8")
	}
	if depth := fleet.JSONDepth(body); depth > fleet.MaxJSONDepth {
		return fleet.Invalidf("the body nests %d levels deep; the most is %d", depth, fleet.MaxJSONDepth)
	}
	if err := json.Unmarshal(body, new(json.RawMessage)); err != nil {
		return fleet.Invalidf("the body is not JSON (%v); send one JSON object", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber() // params may hold numbers that no float64 does
	return decoder.Decode(into)
}

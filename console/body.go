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
	if err := decoder.Decode(into); err != nil {
		return err
	}
	return refuseNullInTarget(body)
}

// refuseNullInTarget exists because a null otherwise counts as left out, and a
// condition that is left out of a target widens the audience.
func refuseNullInTarget(body []byte) error {
	var fields struct {
		Target  map[string]json.RawMessage `json:"target"`
		Command json.RawMessage            `json:"command"` // of a job
	}
	_ = json.Unmarshal(body, &fields) // a wrong type is for the schema to refuse
	for name, value := range fields.Target {
		if string(value) == "null" {
			return fleet.Invalidf("target's %.40q is null; give its name, or leave the field out", name)
		}
	}
	if fields.Command != nil {
		return refuseNullInTarget(fields.Command)
	}
	return nil
}

package reading_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"testing"
	"unicode/utf8"

	"github.com/kingfleet/kingfleet/internal/fleet/fleettest"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

func FuzzReadingFieldsAgreeWithEncodingJSON(f *testing.F) {
	f.Add([]byte(`{"seq":41,"time":"2030-07-01T11:00:00Z","temperature":24.5,"state":"cooling"}`))
	f.Add([]byte(` [{"age":30,"fan":{"rpm":9e2,"x":{}}}, 7, {"time":1909137000.5,"l":[1,{"a":"]\\"}]}]`))
	f.Add([]byte(`{"\u0061":null,"a":"\ud800\"","received_at":true,"seq":3.0}`))
	f.Fuzz(func(t *testing.T, payload []byte) {
		readings, err := parseReadings(string(payload))
		fleettest.Accepted(t, err)
		for _, r := range readings {
			if r.Time.After(readingArrival.Add(reading.MaxClockLead)) || readingArrival.Sub(r.Time) > reading.DefaultRetention {
				t.Errorf("the reading is filed under %v", r.Time)
			}
			var want map[string]json.RawMessage
			if err := json.Unmarshal([]byte("{"+r.Fields+"}"), &want); err != nil || !utf8.ValidString(string(r.Fields)) {
				t.Fatalf("the fields %q are not JSON: %v", r.Fields, err)
			}
			got := map[string]json.RawMessage{}
			for quoted, value := range r.Fields.All() {
				var name string
				if json.Unmarshal([]byte(`"`+quoted+`"`), &name) != nil || got[name] != nil || name == "seq" || name == "time" || name == "received_at" {
					t.Fatalf("the name %q is broken, taken or repeated in %s", quoted, r.Fields)
				}
				got[name] = json.RawMessage(value)
			}
			if !maps.EqualFunc(got, want, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
				t.Errorf("got the fields %s, want %s", got, want)
			}
		}
	})
}

package fleet_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// accepted reports whether err is nil, and requires any other to be a refusal that can be stored and shown.
func accepted(t *testing.T, err error) bool {
	t.Helper()
	if err != nil && (!errors.Is(err, fleet.ErrInvalid) || !utf8.ValidString(err.Error()) || len(err.Error()) > 2048) {
		t.Fatalf("the error is no short, readable refusal: %q", err)
	}
	return err == nil
}

func FuzzReadingFieldsAgreeWithEncodingJSON(f *testing.F) {
	f.Add([]byte(`{"seq":41,"time":"2030-07-01T11:00:00Z","temperature":24.5,"state":"cooling"}`))
	f.Add([]byte(` [{"age":30,"fan":{"rpm":9e2,"x":{}}}, 7, {"time":1909137000.5,"l":[1,{"a":"]\\"}]}]`))
	f.Add([]byte(`{"\u0061":null,"a":"\ud800\"","received_at":true,"seq":3.0}`))
	f.Fuzz(func(t *testing.T, payload []byte) {
		readings, err := parseReadings(string(payload))
		accepted(t, err)
		for _, reading := range readings {
			if reading.Time.After(readingArrival.Add(fleet.MaxClockLead)) || readingArrival.Sub(reading.Time) > fleet.DefaultReadingRetention {
				t.Errorf("the reading is filed under %v", reading.Time)
			}
			var want map[string]json.RawMessage
			if err := json.Unmarshal([]byte("{"+reading.Fields+"}"), &want); err != nil || !utf8.ValidString(string(reading.Fields)) {
				t.Fatalf("the fields %q are not JSON: %v", reading.Fields, err)
			}
			got := map[string]json.RawMessage{}
			for quoted, value := range reading.Fields.All() {
				var name string
				if json.Unmarshal([]byte(`"`+quoted+`"`), &name) != nil || got[name] != nil || name == "seq" || name == "time" || name == "received_at" {
					t.Fatalf("the name %q is broken, taken or repeated in %s", quoted, reading.Fields)
				}
				got[name] = json.RawMessage(value)
			}
			if !maps.EqualFunc(got, want, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
				t.Errorf("got the fields %s, want %s", got, want)
			}
		}
	})
}

func FuzzReplyIsFitToStore(f *testing.F) {
	f.Add([]byte(`{"id":"c1","status":"succeeded","result":{"target_c": [27, "\u0000"]}}`))
	f.Add([]byte(`{"id":"c1","status":"failed","reason":"no\npower\u001b","result":null}`))
	f.Fuzz(func(t *testing.T, payload []byte) {
		receipt, err := fleet.ParseReply(payload)
		if !accepted(t, err) {
			return
		}
		if text := receipt.CommandID + receipt.Remark.Reason; !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			t.Errorf("the id and reason are %q", text)
		}
		if result := receipt.Remark.Result; result != nil && (!json.Valid(result) || !utf8.Valid(result)) {
			t.Errorf("the result is %q", result)
		}
		if !receipt.State.IsReply() {
			t.Errorf("the device set its state to %q", receipt.State)
		}
	})
}

func FuzzCommandIsBoundedAndAddressed(f *testing.F) {
	f.Add([]byte(`{"name":"shed","params":{"offset_c":2,"resume_within":"10m"},"target":{"all":true},"for":"2h","priority":"emergency"}`))
	f.Add([]byte(`{"name":"set_target","params":{"target_c":24},"target":{"devices":["a"]},"ttl":"90s","starts_at":"2030-07-02T00:00:00+02:00"}`))
	f.Add([]byte(`{"name":"blink","target":{"tag":"pool"},"ends_at":"2030-07-03T00:00:00Z","replace_key":"k","rollout":{}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		var request fleet.CommandRequest
		if json.Unmarshal(body, &request) != nil {
			return
		}
		now := readingArrival
		command, err := request.Command(fleet.Actor{}, now)
		if errors.Is(err, fleet.ErrForbidden) || !accepted(t, err) {
			return
		}
		if !command.ExpiresAt.After(now) || command.ExpiresAt.Sub(now) > fleet.MaxLifetime || command.EndsAt.Sub(now) > fleet.MaxLifetime {
			t.Errorf("it expires at %v and ends at %v", command.ExpiresAt, command.EndsAt)
		}
		if command.Target.String() == "" {
			t.Error("its target names nobody")
		}
		if _, err := json.Marshal(command); err != nil {
			t.Errorf("it cannot be stored: %v", err)
		}
	})
}

func FuzzJSONDepthAgreesWithEncodingJSON(f *testing.F) {
	f.Add([]byte(`[{"a":"]\\","b\"{":[[],{}]},1]`))
	f.Fuzz(func(t *testing.T, document []byte) {
		got := fleet.JSONDepth(document)
		if !json.Valid(document) {
			return
		}
		tokens := json.NewDecoder(bytes.NewReader(document))
		tokens.UseNumber()
		depth, want := 0, 0
		for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
			switch token {
			case json.Delim('['), json.Delim('{'):
				depth++
			case json.Delim(']'), json.Delim('}'):
				depth--
			}
			want = max(want, depth)
		}
		if got != want {
			t.Errorf("got the depth %d, want %d", got, want)
		}
	})
}

package fleet_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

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

package command

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/fleettest"
)

func TestReplyIsMadeSafeToStore(t *testing.T) {
	for fields, want := range map[string]Remark{
		`"result":null,"extra":1`:                        {},
		`"reason":404,"x":{"id":"c2"}`:                   {Reason: "404"},
		`"reason":"a\u0000b\n"`:                          {Reason: "a b "},
		`"reason":"` + strings.Repeat("é", 2000) + `"`:   {Reason: strings.Repeat("é", fleet.MaxReasonLength)},
		"\"result\": { \"b\": 1.50, \"a\": \"<\xff>\" }": {Result: []byte("{\"b\":1.50,\"a\":\"<\uFFFD>\"}")},
	} {
		got, err := ParseReply([]byte(`{"id":"c1","status":"failed",` + fields + `}`))
		if diff := cmp.Diff(Receipt{CommandID: "c1", State: Failed, Remark: want}, got); err != nil || diff != "" {
			t.Errorf("%.60s: %v\n%s", fields, err, diff)
		}
	}
}

func TestUnreadableReplyIsRefusedWithItsFix(t *testing.T) {
	deep := strings.Repeat("[", fleet.MaxJSONDepth+1) + strings.Repeat("]", fleet.MaxJSONDepth+1)
	for payload, advice := range map[string]string{
		`ok`:                                "not a JSON object",
		`["id"]`:                            "not a JSON object",
		`{"status":"failed"}`:               "copy the id",
		`{"id":"\u0000","status":"failed"}`: "copy the id",
		`{"id":"c1","status":"delivered"}`:  "use running",
		`{"id":"c1"}`:                       "use running",

		`{"id":"` + strings.Repeat("x", 37) + `","status":"failed"}`: "copy the id",
		`{"id":"c1","status":"failed","result":` + deep + `}`:        "nests",
	} {
		_, err := ParseReply([]byte(payload))
		fleettest.WantVerdict(t, payload, err, advice)
	}
}

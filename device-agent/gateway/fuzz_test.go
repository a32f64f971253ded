package gateway

import (
	"bytes"
	"testing"
	"time"

	"github.com/plgd-dev/go-coap/v3/message"
)

func FuzzReadingsAreStampedOnce(f *testing.F) {
	f.Add([]byte(`[{"temperature":24.5,"age":30},{"seq":null,"time":5,"<":{"a":[]}}]`), false)
	f.Add([]byte("\xa3\x61t\xf9\x4e\x20\x63age\x18\x1e\x61b\x82\x41x\xc1\x01"), true)
	f.Fuzz(func(t *testing.T, body []byte, isCBOR bool) {
		payload, err := toJSON(body, map[bool]message.MediaType{false: message.AppJSON, true: message.AppCBOR}[isCBOR])
		if err != nil {
			return
		}
		now := time.Unix(1_900_000_000, 0).UTC()
		stamped, err := stampReadings(payload, now, func() uint64 { return 1 })
		if err != nil {
			return
		}
		again, err := stampReadings(stamped, now.Add(time.Hour), func() uint64 { return 2 })
		if err != nil || !bytes.Equal(again, stamped) {
			t.Errorf("got %s, %v; want %s", again, err, stamped)
		}
	})
}

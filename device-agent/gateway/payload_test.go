package gateway

import (
	"strings"
	"testing"
	"time"

	"github.com/plgd-dev/go-coap/v3/message"

	"github.com/kingfleet/kingfleet/internal/format/laxjson"
)

func TestReadingGetsOnlyTheTimeAndSeqThatItLacks(t *testing.T) {
	now := time.Date(2030, time.July, 1, 15, 0, 0, 0, time.UTC)
	for payload, want := range map[string]string{
		`{"a":"<"}`:                   `[{"a":"<","seq":7,"time":"2030-07-01T15:00:00Z"}]`,
		`{"seq":1,"time":1900000000}`: `[{"seq":1,"time":1900000000}]`,
		`{"age":90,"time":null}`:      `[{"age":90,"seq":7,"time":"2030-07-01T14:58:30Z"}]`,
		`[{"seq":1},{"seq":1}]`:       `[{"seq":1,"time":"2030-07-01T15:00:00Z"},{"seq":1,"time":"2030-07-01T15:00:00.001Z"}]`,

		`null`: "not a reading",
		``:     "not a reading",
		"[{}" + strings.Repeat(",{}", maxReadings) + "]":       "send at most 256",
		`{"a":"` + strings.Repeat("x", maxReadingBytes) + `"}`: "the most is 4096",
	} {
		got, err := stampReadings([]byte(payload), now, func() uint64 { return 7 })
		if string(got) != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.60s: got %s, error %v; want %s", payload, got, err, want)
		}
	}
}

func TestCBORKeepsEveryDigit(t *testing.T) {
	const text = `{"a":[-1,24.5,9007199254740993,18446744073709551615],"b":{"c":null}}`
	encoded, err := fromJSON([]byte(text), message.AppCBOR)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := toJSON(encoded, message.AppCBOR); string(got) != text {
		t.Errorf("got %s, error %v", got, err)
	}
}

func TestFirmwareQuirksReachTheServer(t *testing.T) {
	for payload, format := range map[string]message.MediaType{
		"\uFEFF{\"t\":nan}\x00":     message.AppJSON,
		"\xa1\x61t\xf9\x7e\x00\x00": message.AppCBOR, // {"t": NaN}, and a NUL
	} {
		got, err := toJSON([]byte(payload), format)
		if err == nil {
			got, err = stampReadings(got, time.Now(), func() uint64 { return 7 })
		}
		if !strings.Contains(string(got), `"t":`+laxjson.NoNumber) {
			t.Errorf("%q: got %s, error %v", payload, got, err)
		}
	}
}

package fleet_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

var readingArrival = time.Date(2030, time.July, 1, 12, 0, 0, 0, time.UTC)

func parseReadings(payload string) ([]fleet.Reading, error) {
	return fleet.ParseReadings([]byte(payload), 7, readingArrival, fleet.DefaultReadingRetention)
}

func TestReadingComesBackAsSent(t *testing.T) {
	const arrived = `"time":"2030-07-01T12:00:00Z"`
	for sent, want := range map[string]string{
		`{}`: arrived,
		`{"seq":0,"time":"2030-07-01T06:00:00.123456789-05:00","t":24.50}`:             `"seq":0,"time":"2030-07-01T11:00:00.123456789Z","t":24.50`,
		" {\n\"a\" : { \"b\" : {\"c\":1} , \"d\":[1,{\"e\":\"]}\"}], \"f\":{} } }\r\n": arrived + `,"a.b.c":1,"a.d":[1,{"e":"]}"}],"a.f":{}`,
		`{"a":1,"\u0061":2,"q\"\\":"\\","n":null}`:                                     arrived + `,"a":2,"q\"\\":"\\","n":null`,
		`{"seq":null,"time":null,"received_at":5}`:                                     arrived + `,"device.received_at":5`,
		`{"fan":{"seq":"x","time":"y"}}`:                                               arrived + `,"fan.seq":"x","fan.time":"y"`,
		"{\"s\":\"\xff\"}":                                                             arrived + ",\"s\":\"\uFFFD\"",
	} {
		readings, err := parseReadings(sent)
		if err != nil {
			t.Errorf("%s: %v", sent, err)
			continue
		}
		got, err := json.Marshal(readings)
		if want = "[{" + want + `,"received_at":"2030-07-01T12:00:00Z"}]`; err != nil || string(got) != want {
			t.Errorf("%s\n got %s, %v\nwant %s", sent, got, err, want)
		}
	}
}

func TestReadingKeepsItsOwnTimeOnlyIfItIsCredible(t *testing.T) {
	unix := func(offset time.Duration) string {
		return fmt.Sprintf(`{"time":%.1f}`, float64(readingArrival.Add(offset).UnixMilli())/1000)
	}
	const oldest = -fleet.DefaultReadingRetention
	for sent, want := range map[string]struct {
		offset time.Duration
		own    bool
	}{
		unix(-1500 * time.Millisecond):    {-1500 * time.Millisecond, true},
		unix(5 * time.Minute):             {5 * time.Minute, true},
		unix(oldest):                      {oldest, true},
		unix(5*time.Minute + time.Second): {},
		unix(oldest - time.Second):        {},
		`{"time":1e300}`:                  {},
		`{"time":"0001-01-01T00:00:00Z"}`: {},
		`{"age":90}`:                      {offset: -90 * time.Second},
		`{"age":1e300}`:                   {},
		`{"age":"old"}`:                   {},
	} {
		readings, err := parseReadings(sent)
		if err != nil || readings[0].Time.Sub(readingArrival) != want.offset || readings[0].OwnTime != want.own {
			t.Errorf("%s: got %+v, %v; want %+v", sent, readings, err, want)
		}
	}
}

func TestReadingLimitsAreExact(t *testing.T) {
	for limit, build := range map[int]func(n int) string{
		4096: func(n int) string { return `{"a":"` + strings.Repeat("x", n-8) + `"}` },
		32:   func(n int) string { return strings.Repeat(`{"a":`, n) + "1" + strings.Repeat("}", n) },
		64: func(n int) string {
			members := make([]string, n)
			for i := range members {
				members[i] = fmt.Sprintf(`"f%d":1`, i)
			}
			return `{"a":{` + strings.Join(members, ",") + "}}"
		},
	} {
		if _, err := parseReadings(build(limit)); err != nil {
			t.Errorf("at the limit of %d: %v", limit, err)
		}
		if _, err := parseReadings(build(limit + 1)); err == nil || !strings.Contains(err.Error(), fmt.Sprint(limit)) {
			t.Errorf("past the limit of %d: got %v", limit, err)
		}
	}
}

func TestBadReadingIsRefusedWithItsCause(t *testing.T) {
	for sent, cause := range map[string]string{
		``:                               "not JSON",
		`{"a":1`:                         "not JSON",
		`24.5`:                           "send an object",
		`[[{}]]`:                         "send an object",
		`{"seq":-1}`:                     "seq is -1",
		`{"time":"2030-07-01 12:00:00"}`: "with its zone",
		`{"time":"NaN"}`:                 "time is",
	} {
		readings, err := parseReadings(sent)
		if len(readings) > 0 || !errors.Is(err, fleet.ErrInvalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, %v; want %q", sent, readings, err, cause)
		}
	}
}

func TestBadElementLosesNoOtherReading(t *testing.T) {
	payload := []byte(`[{"a":1}, null, {"seq":"x"} ,{"a":2,"s":"on"}]`)
	readings, err := fleet.ParseReadings(payload, 7, readingArrival, time.Hour)
	clear(payload)
	if len(readings) != 2 || err == nil || !strings.HasPrefix(err.Error(), "2 of 4 readings refused; number 2") {
		t.Fatalf("got %v, %v", readings, err)
	}
	number, _ := readings[1].Fields.Number("a")
	text, _ := readings[1].Fields.Text("s")
	if readings[1].Device != 7 || number != 2 || text != "on" {
		t.Errorf("the last reading is %+v", readings[1])
	}
}

func BenchmarkParseReadings(b *testing.B) {
	payload := []byte(`{"seq":41,"time":"2030-07-01T11:59:59.123Z","temperature":24.5,"humidity":40,"state":"cooling","power_kw":3.6}`)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := fleet.ParseReadings(payload, 7, readingArrival, time.Hour); err != nil {
			b.Fatal(err)
		}
	}
}

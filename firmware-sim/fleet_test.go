package sim_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	sim "github.com/kingfleet/kingfleet/firmware-sim"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// A fleet is a simulation behind Mosquitto, seen from the server's side.
type fleet struct {
	*testbed.StandIn
	t       *testing.T
	devices []sim.Credential
	seq     int
}

func startFleet(t *testing.T, size int, config sim.Config) *fleet {
	t.Parallel()
	config.Broker, config.Log = testbed.Mosquitto(t), slog.New(slog.DiscardHandler)
	for i := range size {
		config.Devices = append(config.Devices, sim.Credential{ID: fmt.Sprint("ac-", i), Key: "key"})
	}
	f := &fleet{StandIn: testbed.NewStandIn(t, config.Broker), t: t, devices: config.Devices}
	var ready atomic.Bool
	config.Ready = func() { ready.Store(true) }
	done := make(chan error)
	go func() { done <- sim.Run(t.Context(), config) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	testbed.Eventually(t, "the fleet to connect", ready.Load)
	return f
}

type reply struct {
	ID, Status, Reason string
	Result             sim.Reading
}

// broadcast sends every unit a command, and returns the final replies once so many have come.
func (f *fleet) broadcast(answers int, name, params string) []reply {
	f.t.Helper()
	f.seq++
	id, ends := fmt.Sprint("c", f.seq), ""
	if name == "shed" {
		ends = fmt.Sprintf(`,"ends_at":%q`, time.Now().Add(time.Hour).Format(time.RFC3339))
	}
	for _, d := range f.devices {
		f.Command(d.ID, fmt.Sprintf(`{"id":%q,"seq":%d,"name":%q,"params":%s%s}`, id, f.seq, name, params, ends))
	}
	var replies []reply
	testbed.Eventually(f.t, "replies to "+name, func() bool {
		replies = nil
		for _, d := range f.devices {
			for _, payload := range f.Received(d.ID, "replies") {
				if r := decode[reply](f.t, payload); r.ID == id && r.Status != "running" {
					replies = append(replies, r)
				}
			}
		}
		return len(replies) >= answers
	})
	return replies
}

func decode[T any](t *testing.T, payload string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(payload), &v); err != nil {
		t.Fatalf("%s: %v", payload, err)
	}
	return v
}

func (f *fleet) readings(id string) (all []sim.Reading) {
	for _, payload := range f.Received(id, "telemetry") {
		all = append(all, decode[[]sim.Reading](f.t, payload)...)
	}
	return all
}

// latest sums up the last reading of each unit.
func (f *fleet) latest() (reporting, shedding int, kW float64) {
	for _, d := range f.devices {
		if all := f.readings(d.ID); len(all) > 0 {
			last := all[len(all)-1]
			reporting, kW = reporting+1, kW+last.PowerKW
			if last.Shedding {
				shedding++
			}
		}
	}
	return reporting, shedding, kW
}

func TestShedShowsInTheReadingsAndRestoreEndsIt(t *testing.T) {
	f := startFleet(t, 30, sim.Config{})
	testbed.Eventually(t, "the fleet's load", func() bool { n, _, kW := f.latest(); return n == 30 && kW > 50 })
	f.broadcast(30, "shed", `{"target_c":27}`)
	testbed.Eventually(t, "the load to fall", func() bool { _, n, kW := f.latest(); return n == 30 && kW == 0 })
	f.broadcast(30, "restore", `{"resume_within":"0s"}`)
	testbed.Eventually(t, "the release", func() bool { _, n, _ := f.latest(); return n == 0 })
}

func TestSharesOfTheFleetMisbehave(t *testing.T) {
	f := startFleet(t, 20, sim.Config{Offline: 0.1, Decline: 0.15, Faulty: 0.2})
	got := map[string]int{}
	for _, r := range f.broadcast(18, "shed", `{"duty_percent":50}`) {
		got[r.Status]++
	}
	testbed.Eventually(t, "the sound units to shed", func() bool { _, n, _ := f.latest(); return n >= 11 })
	for _, r := range f.broadcast(18, "report_state", `{}`) {
		if r.Result.Shedding {
			got["shedding"]++
		}
	}
	if diff := cmp.Diff(map[string]int{"declined": 3, "succeeded": 15, "shedding": 11}, got); diff != "" {
		t.Error(diff)
	}
}

func TestOfflineUnitsReturnWithTheirReadings(t *testing.T) {
	f := startFleet(t, 10, sim.Config{Offline: 1, Speed: 600})
	testbed.Eventually(t, "a backlog from one of them", func() bool {
		for _, d := range f.devices {
			if batches := f.Received(d.ID, "telemetry"); len(batches) > 0 && strings.HasPrefix(batches[0], `[{"seq":1,`) {
				return true
			}
		}
		return false
	})
}

func TestUnitObeysTheBuiltInCommands(t *testing.T) {
	f := startFleet(t, 1, sim.Config{ReportInterval: 24 * time.Hour})
	for _, c := range []struct{ name, params, status, reason string }{
		{"set_target", `{"target_c":20.5}`, "succeeded", ""},
		{"set_mode", `{"mode":"fan"}`, "succeeded", ""},
		{"configure", `{"report_interval":"1s","color":"red"}`, "succeeded", ""},
		{"set_target", `{"target_c":80}`, "failed", "target_c is 80; give a number from 16 to 32"},
		{"set_mode", `{"mode":"heat"}`, "failed", `mode is "heat"`},
		{"configure", `{"report_interval":"soon"}`, "failed", "give a duration"},
		{"shed", `{"target_c":27,"offset_c":2}`, "failed", "exactly one of"},
		{"dance", `{}`, "failed", "unknown command"},
	} {
		if r := f.broadcast(1, c.name, c.params)[0]; r.Status != c.status || !strings.Contains(r.Reason, c.reason) {
			t.Errorf("%s %s: got %s, %q; want %s, %q", c.name, c.params, r.Status, r.Reason, c.status, c.reason)
		}
	}
	if got := f.broadcast(1, "report_state", `{}`)[0].Result; got.TargetC != 20.5 || got.State != sim.StateFan {
		t.Errorf("state is %+v, want the fan and a set point of 20.5", got)
	}
	// With the fan on the state never changes, so these come from the interval.
	testbed.Eventually(t, "readings each second", func() bool { return len(f.readings("ac-0")) >= 7 })
}

func TestSpeedHurriesTheHouseButNotItsTimestamps(t *testing.T) {
	f := startFleet(t, 1, sim.Config{Speed: 600, ReportInterval: time.Second})
	f.broadcast(1, "set_mode", `{"mode":"off"}`)
	testbed.Eventually(t, "the house to warm", func() bool {
		all := f.readings("ac-0")
		return len(all) > 0 && all[len(all)-1].Temperature > 27
	})
	for _, payload := range f.Received("ac-0", "telemetry") {
		for _, r := range decode[[]struct{ Time time.Time }](t, payload) {
			if age := time.Since(r.Time); age < 0 || age > 10*time.Minute {
				t.Errorf("a reading is dated %v", r.Time)
			}
		}
	}
}

func TestBadConfigIsRefusedWithItsCause(t *testing.T) {
	day, err := sim.ReadEPW(strings.NewReader(epwRows(1, 1, 1)))
	if err != nil {
		t.Fatal(err)
	}
	for want, spoil := range map[string]func(*sim.Config){
		"no devices":               func(c *sim.Config) { c.Devices = nil },
		"listed twice":             func(c *sim.Config) { c.Devices = append(c.Devices, c.Devices...) },
		"has no key":               func(c *sim.Config) { c.Devices[0].Key = "" },
		"give a host and port":     func(c *sim.Config) { c.Broker = "" },
		"add up to 10":             func(c *sim.Config) { c.Offline = 10 },
		"the faulty share is -0.1": func(c *sim.Config) { c.Faulty = -0.1 },
		"speed is -1":              func(c *sim.Config) { c.Speed = -1 },
		"give 1s or more":          func(c *sim.Config) { c.ReportInterval = time.Millisecond },
		"nothing for July 23":      func(c *sim.Config) { c.Weather = day },
	} {
		config := sim.Config{Broker: testbed.FreeAddr(t), Devices: []sim.Credential{{ID: "ac-1", Key: "key"}}}
		spoil(&config)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		if err := sim.Run(ctx, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		cancel()
	}
}

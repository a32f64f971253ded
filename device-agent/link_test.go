package agent_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	agent "github.com/kingfleet/kingfleet/device-agent"
)

func TestServersClockTakesThePlaceOfAWrongOne(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for _, skew := range []time.Duration{-10 * year, -time.Hour, time.Hour, 50 * year} {
		for _, denied := range []string{"", "devices/d/time"} {
			scenario(t, func(r *rig) {
				r.goOffline()
				r.locked(func() { r.skew, r.denied = skew, denied })
				r.goOnline()
				r.send(r.shed(1, 10*time.Minute))
				r.goOffline()
				r.powerCut(5 * time.Minute)
				r.pass(5*time.Minute - time.Second)
				r.did("begin 1", "begin 1")
				r.pass(time.Second)
				r.did("end 1")
			})
		}
	}
}

func TestClockThatGainsIsCorrectedOnALongConnection(t *testing.T) {
	scenario(t, func(r *rig) {
		r.pass(2 * time.Hour)
		r.locked(func() { r.skew = -5 * time.Second })
		r.send(cmd(1, "once", nil))
		if got, want := r.agent.Now(), r.in(0); !got.Equal(want) {
			r.Errorf("the device's time is %v, want %v", got, want)
		}
	})
}

func TestReadingTakenBeforeTheClockWasSetGetsTheRightTime(t *testing.T) {
	scenario(t, func(r *rig) {
		r.goOffline()
		r.locked(func() { r.skew = 1000 * time.Hour })
		taken := r.in(0)
		r.must(r.agent.Report(struct{}{}))
		r.pass(time.Hour)
		r.goOnline()
		if len(r.readings) != 1 || r.readings[0].Time.Sub(taken).Abs() > time.Second {
			r.Errorf("got %v, want one reading dated %v", r.readings, taken)
		}
	})
}

func TestUnacknowledgedReadingIsSentAgainUnchanged(t *testing.T) {
	scenario(t, func(r *rig) {
		r.locked(func() { r.noReadings = true })
		r.must(r.agent.Report(params{"n": 7}))
		r.pass(time.Minute)
		for range 2 {
			r.goOffline()
			r.locked(func() { r.noReadings, r.skew = false, time.Hour })
			r.goOnline()
		}
		if len(r.readings) != 2 || r.readings[0] != r.readings[1] || r.readings[0].N != 7 {
			r.Errorf("got %v, want the same reading twice", r.readings)
		}
	})
}

func TestRepliesPassWhileReadingsAreWithheld(t *testing.T) {
	scenario(t, func(r *rig) {
		r.locked(func() { r.noReadings = true })
		for range 30 {
			r.must(r.agent.Report(struct{}{}))
			r.pass(time.Minute)
		}
		if r.messages != 16 || len(r.dials) != 1 {
			r.Errorf("%d messages are in flight after %d connections, want 16 and 1", r.messages, len(r.dials))
		}
		for seq := range 100 {
			r.send(cmd(seq, "once", nil))
		}
		if n := len(r.take(&r.replies)); n != 48 {
			r.Errorf("%d replies passed, want 48, which reach the server's cap", n)
		}
		r.pass(10 * time.Second)
		if n := len(r.take(&r.replies)); n != 100 {
			r.Errorf("%d replies came on the next connection, want all 100", n)
		}
	})
}

func TestFullOutboxRefusesReadingsAndLosesNone(t *testing.T) {
	scenario(t, func(r *rig) {
		r.goOffline()
		for n := range 2000 {
			reading := params{"n": n}
			if n < 100 {
				reading["padding"] = strings.Repeat("x", 4000)
			}
			r.must(r.agent.Report(reading))
		}
		if err := r.agent.Report(struct{}{}); !errors.Is(err, agent.ErrOutboxFull) {
			r.Errorf("got %v, want ErrOutboxFull", err)
		}
		r.goOnline()
		r.must(r.agent.Report(params{"n": 2000}))
		r.pass(0)
		for n, got := range r.readings {
			if got.N != n || got.Seq != n+1 {
				r.Fatalf("reading %d is %v", n, got)
			}
		}
		if len(r.readings) != 2001 {
			r.Errorf("got %d readings, want 2001", len(r.readings))
		}
	})
}

func TestReadingThatTheServerWouldRejectIsRefused(t *testing.T) {
	wide := params{}
	for i := range 255 {
		wide[fmt.Sprint(i)] = i
	}
	for want, reading := range map[string]any{
		"not a JSON object":   []int{1},
		"is a <nil>":          nil,
		"unsupported type":    params{"f": func() {}},
		"a field called time": params{"time": 1},
		"keep it to 4032":     params{"s": strings.Repeat("x", 4096)},
		"has 255 fields":      params{"nested": wide},
	} {
		if err := agent.New(agent.Config{}).Report(reading); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestRetriesSlowDownAndAreJittered(t *testing.T) {
	scenario(t, func(r *rig) {
		r.pass(time.Minute)
		r.goOffline()
		r.pass(2 * time.Hour)
		var gaps []time.Duration
		for i, at := range r.dials[2:] {
			gaps = append(gaps, at.Sub(r.dials[i+1]))
		}
		if first := r.dials[1].Sub(r.dials[0]) - time.Minute; first > time.Second {
			r.Errorf("the first retry came after %v", first)
		}
		if late := gaps[10:]; len(gaps) > 200 || slices.Max(late) > 2*time.Minute || slices.Max(late)-slices.Min(late) < time.Minute {
			r.Errorf("want about 120 gaps spread over two minutes; got %v", gaps)
		}
	})
}

func TestRefusedSubscriptionIsNotTakenForAConnection(t *testing.T) {
	scenario(t, func(r *rig) {
		r.goOffline()
		r.locked(func() { r.denied = "devices/d/commands" })
		r.must(r.agent.Report(struct{}{}))
		r.goOnline()
		if len(r.readings) != 0 {
			r.Error("the device carried on with no subscription")
		}
		r.locked(func() { r.denied = "" })
		r.goOnline()
		r.send(cmd(1, "once", nil))
		r.did("run 1")
	})
}

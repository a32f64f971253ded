package rollup_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/service/rollup"
	"github.com/kingfleet/kingfleet/internal/store"
)

func TestTalkativeDeviceCountsNoMoreThanAQuietOne(t *testing.T) {
	atSite(t, func(s *site) {
		for at := -window; at < 0; at += time.Minute {
			s.report(0, at, `"temperature":20,"humidity":40,"state":"idle","power_kw":0`)
		}
		for range 2 { // the second is a repeat
			s.report(2, -window, `"temperature":30,"state":"cooling","power_kw":3.6`)
		}
		s.start(rollup.Config{})
		s.settle()

		got, err := json.Marshal(s.rollup(reading.FeederScope, "f1", -window))
		s.must(err)
		const want = `{"scope":"feeder","name":"f1","start":"1999-12-31T23:45:00Z","end":"2000-01-01T00:00:00Z","devices":2,"readings":16,` +
			`"temperature":{"mean":25,"count":2,"sum":50,"min":20,"max":30},"humidity":{"mean":40,"count":1,"sum":40,"min":40,"max":40},` +
			`"cooling":{"mean":0.5,"count":2,"sum":1,"min":0,"max":1},"power_kw":{"mean":1.8,"count":2,"sum":3.6,"min":0,"max":3.6}}`
		if string(got) != want {
			s.Errorf(" got %s\nwant %s", got, want)
		}
	})
}

func TestValuesAreWeightedByHowLongTheyStood(t *testing.T) {
	atSite(t, func(s *site) {
		s.report(1, -50*time.Minute, `"state":"cooling"`) // no meter, so its rated 4 kW
		s.report(1, -14*time.Minute, `"door":"open","temperature":1e308`)
		s.report(1, -12*time.Minute, `"state":"idle"`)
		s.start(rollup.Config{})
		s.settle()

		elm := s.rollup(reading.NeighborhoodScope, "elm", -window)
		s.near("share cooling", elm.Cooling.Mean(), 3.0/15)
		s.near("kW", elm.PowerKW.Sum, 4*3.0/15)
		s.near("devices with a temperature", float64(elm.Temperature.Count), 0)
	})
}

func TestHourlyReporterAddsItsLoadToEveryWindowUntilItFallsSilent(t *testing.T) {
	atSite(t, func(s *site) {
		s.report(0, -3*time.Hour, `"power_kw":3`)
		s.report(0, -2*time.Hour, `"power_kw":3`)
		s.start(rollup.Config{})
		s.settle()
		for at := -4 * time.Hour; at < 0; at += window {
			want := 0.0
			if at >= -3*time.Hour && at < -2*time.Hour+reading.ValidFor {
				want = 3
			}
			s.near("kW at "+at.String(), s.fleetKW(at), want)
		}
	})
}

func TestEveryNodePublishesAClosedWindowAndAgainAfterALateReading(t *testing.T) {
	atSite(t, func(s *site) {
		nodes := []*node{s.start(rollup.Config{}), s.start(rollup.Config{Housekeeper: func() (fleet.Lease, bool) { return fleet.Lease{}, false }})}
		expect := func(count int, lastKW float64) {
			s.Helper()
			for _, n := range nodes {
				heard := n.heard()
				if len(heard) != count || count > 0 && heard[count-1].PowerKW.Sum != lastKW {
					s.Fatalf("heard %+v; want %d, the last of %v kW", heard, count, lastKW)
				}
			}
		}
		s.report(0, 0, `"power_kw":2`)
		s.report(2, 0, `"power_kw":5`)
		time.Sleep(window - time.Second)
		expect(0, 0)
		s.settle()
		expect(2, 5)

		s.report(0, window/2, `"power_kw":0`)
		s.settle()
		expect(3, 1)
		s.near("fleet kW", s.fleetKW(0), 6)
	})
}

func TestOnlyTheHousekeeperWrites(t *testing.T) {
	atSite(t, func(s *site) {
		s.report(0, -window, `"power_kw":2`)
		s.start(rollup.Config{Housekeeper: func() (fleet.Lease, bool) { return fleet.Lease{}, false }})
		s.settle()
		s.near("fleet kW", s.fleetKW(-window), 0)
	})
}

func TestWorkCutShortAtAnyStepIsFinishedAfterARestart(t *testing.T) {
	for call, meanwhileKW := range map[string]float64{"scan": 2, "panic": 2, "save": 0, "settle": 7} {
		t.Run(call, func(t *testing.T) {
			atSite(t, func(s *site) {
				s.report(0, -window, `"power_kw":2`)
				s.report(2, -window, `"power_kw":5`)
				first := s.start(rollup.Config{Store: failingStore{s.store, call}})
				s.settle()
				first.stop()
				if alerted := len(first.alerts) == 1; alerted != (call == "panic") {
					s.Errorf("%d alerts", len(first.alerts))
				}
				s.near("fleet kW meanwhile", s.fleetKW(-window), meanwhileKW)

				s.start(rollup.Config{})
				s.settle()
				s.near("fleet kW", s.fleetKW(-window), 7)
			})
		})
	}
}

func TestRollupSaysThatItLacksAUnitUntilThatIsBack(t *testing.T) {
	atSite(t, func(s *site) {
		s.report(0, -window, `"power_kw":2`)
		s.report(2, -window, `"power_kw":5`)
		for i, call := range []string{"scan", ""} {
			n := s.start(rollup.Config{Store: failingStore{s.store, call}})
			s.settle()
			n.stop()
			s.near("the fleet's missing units", float64(s.rollup(reading.FleetScope, "", -window).MissingUnits), float64(1-i))
			s.near("those published for elm", float64(n.heard()[0].MissingUnits), float64(1-i))
		}
	})
}

func TestLateReadingAfterAChangeOfWindowLeavesOutNoOtherUnit(t *testing.T) {
	for _, length := range []time.Duration{window / 3, 4 * window} {
		atSite(t, func(s *site) {
			s.report(2, -2*time.Hour, `"power_kw":5`)
			first := s.start(rollup.Config{})
			s.settle()
			first.stop()
			s.report(0, -2*time.Hour, `"power_kw":2`)
			s.start(rollup.Config{Window: length})
			s.settle()
			s.near("kW in the first window", s.fleetKW(-2*time.Hour), 7)
			s.near("kW in the second", s.fleetKW(-2*time.Hour+length), 7)
		})
	}
}

func TestDamageRaisesOneAlertHoweverOftenItIsPassedOver(t *testing.T) {
	atSite(t, func(s *site) {
		n := s.start(rollup.Config{Store: failingStore{s.store, "damage"}})
		s.settle()
		if alert := <-n.alerts; alert.About != "scale unit 1" || !strings.HasPrefix(alert.Message, "a block is damaged") || len(n.alerts) > 0 {
			s.Errorf("got %+v and %d more", alert, len(n.alerts))
		}
	})
}

func TestLongBacklogOfShortWindowsIsWorkedOff(t *testing.T) {
	atSite(t, func(s *site) {
		s.report(0, -20*time.Minute, `"power_kw":2`)
		n := s.start(rollup.Config{Window: time.Second})
		time.Sleep(3500 * time.Millisecond)
		s.near("windows published", float64(len(n.heard())), 20*60+3)
	})
}

func TestRollupsOutliveReadingsAndThenGoToo(t *testing.T) {
	const day = 24 * time.Hour
	atSite(t, func(s *site) {
		restartAfter := func(wait time.Duration) {
			time.Sleep(wait)
			n := s.start(rollup.Config{ReadingRetention: 2 * day, RollupRetention: 10 * day})
			s.settle()
			n.stop()
		}
		s.report(0, 0, `"power_kw":2`)
		restartAfter(day)
		restartAfter(2 * day)
		readings, _, err := s.store.DeviceReadings(s.Context(), store.ReadingQuery{})
		s.must(err)
		s.near("readings left", float64(len(readings)), 0)
		s.near("fleet kW", s.fleetKW(0), 2)
		restartAfter(8 * day)
		s.near("fleet kW past retention", s.fleetKW(0), 0)
	})
}

func TestCurrentLoadFallsAsSoonAsAReadingIsStored(t *testing.T) {
	atSite(t, func(s *site) {
		n := s.start(rollup.Config{})
		currentKW := func(scope reading.Scope, name string) float64 {
			current, err := n.Current(s.Context(), access.Server("test"), scope, name)
			s.must(err)
			return current.PowerKW.Sum
		}
		s.report(0, -time.Hour, `"power_kw":2`)
		s.report(0, -time.Minute, `"door":"open"`)
		s.report(1, -2*time.Hour, `"power_kw":100`)
		s.report(2, 0, `"power_kw":5`)
		s.near("fleet kW", currentKW(reading.FleetScope, ""), 7)
		s.near("elm's kW", currentKW(reading.NeighborhoodScope, "elm"), 2)
		s.report(2, time.Second, `"power_kw":0`)
		s.near("fleet kW after the shed", currentKW(reading.FleetScope, ""), 2)
	})
}

func TestCurrentLoadIsTheSameOnANodeThatFollowedAsOnOneThatJustStarted(t *testing.T) {
	atSite(t, func(s *site) {
		config := rollup.Config{Housekeeper: func() (fleet.Lease, bool) { return fleet.Lease{}, false }}
		follower := s.start(config)
		expect := func(what string, kW float64) {
			s.Helper()
			for _, n := range []*node{follower, s.start(config)} {
				current, err := n.Current(s.Context(), access.Server("test"), reading.FleetScope, "")
				s.must(err)
				s.near("kW "+what, current.PowerKW.Sum, kW)
				n.stop()
			}
		}
		s.report(1, -20*time.Minute, `"state":"cooling","power_kw":3`)
		expect("as metered", 3)
		s.report(1, -time.Hour, `"power_kw":100`)
		expect("after a late reading", 3)
		s.report(1, -10*time.Minute, `"state":"cooling"`)
		s.must(s.store.SealReadings(s.Context(), 0, s.midnight.Add(time.Hour)))
		expect("as rated, by a reading that was sealed unseen", 4)
		s.devices[1].RatedKW = 5
		expect("after a new rating", 5)
		time.Sleep(reading.ValidFor - 9*time.Minute)
		expect("once the device has fallen silent", 0)
	})
}

func TestFiguresSayHowMuchOfThemIsStale(t *testing.T) {
	atSite(t, func(s *site) {
		s.report(0, -window-10*time.Minute, `"power_kw":3`)
		s.report(1, -5*time.Minute, `"power_kw":2`)
		s.report(2, -5*time.Minute, `"power_kw":7`)
		s.online.Remove(2)
		n := s.start(rollup.Config{})
		s.settle()

		closed := s.rollup(reading.FleetScope, "", -window)
		s.near("the window's stale kW", closed.StaleKW, 3*10.0/15)
		s.near("its stale devices", float64(closed.StaleDevices), 1)

		expect := func(kW, staleKW, staleDevices float64) {
			s.Helper()
			current, err := n.Current(s.Context(), access.Server("test"), reading.FleetScope, "")
			s.must(err)
			s.near("kW", current.PowerKW.Sum, kW)
			s.near("stale kW", current.StaleKW, staleKW)
			s.near("stale devices", float64(current.StaleDevices), staleDevices)
			s.near("offline kW", current.OfflineKW, 7)
		}
		expect(12, 3+7, 2)
		s.report(0, 0, `"door":"open"`) // which says nothing of its power
		s.report(2, 0, `"power_kw":7`)
		expect(12, 3, 0)
	})
}

func TestImplausibleValuesAreInNoFigure(t *testing.T) {
	atSite(t, func(s *site) {
		s.report(0, -window, `"temperature":24,"power_kw":"1.2"`)
		s.report(1, -window, `"temperature":-127,"humidity":255,"power_kw":3600,"state":"cooling"`)
		s.report(2, -window, `"temperature":85,"power_kw":-8388.608`)
		n := s.start(rollup.Config{})
		s.settle()
		current, err := n.Current(s.Context(), access.Server("test"), reading.FleetScope, "")
		s.must(err)
		for what, got := range map[string]reading.Rollup{"current": current, "stored": s.rollup(reading.FleetScope, "", -window), "published": n.heard()[0]} {
			s.near(what+" kW", got.PowerKW.Sum, 1.2)
			s.near(what+" temperature", got.Temperature.Mean(), 24)
			s.near(what+" humidity", got.Humidity.Sum, 0)
		}
	})
}

func TestClockThatWasAheadErasesNothingAndLeavesNoFigureBehind(t *testing.T) {
	const ahead = 100 * 24 * time.Hour
	atSite(t, func(s *site) {
		s.report(0, -ahead, `"power_kw":2`)
		n := s.start(rollup.Config{RetentionClock: func() time.Time { return time.Now().Add(-ahead) }, RollupRetention: ahead / 2})
		time.Sleep(2 * time.Hour)
		readings, _, err := s.store.DeviceReadings(s.Context(), store.ReadingQuery{})
		s.must(err)
		s.near("readings left", float64(len(readings)), 1)
		s.near("their rollup's kW", s.fleetKW(-ahead), 2)

		s.report(0, ahead, `"power_kw":9`)
		s.report(0, 2*time.Hour, `"power_kw":3`)
		current, err := n.Current(s.Context(), access.Server("test"), reading.FleetScope, "")
		s.must(err)
		s.near("kW", current.PowerKW.Sum, 3)
	})
}

func TestCurrentLoadFailsRatherThanLeaveOutAUnit(t *testing.T) {
	atSite(t, func(s *site) {
		n := s.start(rollup.Config{Store: failingStore{s.store, "follow"}})
		if _, err := n.Current(s.Context(), access.Server("test"), reading.FleetScope, ""); !errors.Is(err, errDown) {
			s.Errorf("got %v; want the unit's error", err)
		}
	})
}

func TestWindowMustDivideADayInWholeSeconds(t *testing.T) {
	for _, bad := range []time.Duration{-time.Minute, 1500 * time.Millisecond, 7 * time.Minute, 48 * time.Hour} {
		if err := rollup.New(rollup.Config{Window: bad}).Run(t.Context()); !errors.Is(err, fleet.ErrInvalid) {
			t.Errorf("a window of %v gave %v", bad, err)
		}
	}
}

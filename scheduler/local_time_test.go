package scheduler

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

const (
	newYork = "America/New_York"
	chicago = "America/Chicago"
	at17    = `"cron":"0 0 17 * * ?","zone":"device"`
	hour    = 3600 // seconds. The fake clock starts at midnight UTC on 1 January 2000.
)

func (s *site) place(id, zone string) {
	must(s.services.Devices.Enroll(s.Context(), operator, device.Enrollment{ID: id, ProfileEdit: device.ProfileEdit{TimeZone: &zone, Feeder: &id}}))
}

// jump moves the clock on while no node polls.
func (s *site) jump(n *node, seconds float64) *node {
	n.crash()
	s.until(seconds)
	return s.start("a")
}

// wantLocal takes a job's runs as "Jan 1 22:00 succeeded ny", with the time in UTC and the devices addressed.
func (s *site) wantLocal(id string, want ...string) {
	s.Helper()
	var got []string
	for _, run := range s.runs(id) {
		words := []string{run.ScheduledAt.UTC().Format("Jan 2 15:04"), string(run.Status)}
		if len(run.Commands) == 0 {
			words = append(words, run.Zone)
		}
		for _, sent := range run.Commands {
			words = append(words, s.registry.IDs(must(s.store.Command(s.Context(), sent.ID)).Ledger.Audience(), 9)...)
		}
		got = append(got, strings.Join(words, " "))
	}
	slices.Sort(got)
	s.equal("runs", got, want)
}

func TestEachDeviceIsReachedOnceAtItsOwnTimeThroughTakeovers(t *testing.T) {
	simulate(t, func(s *site) {
		s.place("ny", newYork)
		s.place("to", "America/Toronto")
		s.place("ch", chicago)
		id := s.create(at17, `"command":{"name":"ping","target":{"all":true},"replace_key":"k","ttl":"24h"}`)
		s.equal("without a zone", s.jobs.OutlookOf(must(s.store.Job(s.Context(), id)), time.Now()).WithoutZone, 3)

		s.until(22*hour - 1)
		n := s.start("b")
		s.until(22*hour + 1)
		n = s.jump(n, 22*hour+2)
		s.until(22*hour + 3)
		s.jump(n, 23*hour+60) // late, but within the grace
		s.until(23*hour + 61)
		s.wantLocal(id, "Jan 1 22:00 succeeded ny", "Jan 1 22:00 succeeded to", "Jan 1 23:00 succeeded ch")
		for _, sent := range s.commands() {
			s.equal("waiting, not replaced", sent.Ledger.Counts()[command.Queued], 1)
		}
		s.contains(s.runs(id)[0].Log, "no time_zone, and so are in no run: 3")
	})
}

func TestEachZoneHasItsOwnLatestTimeAndItsOwnOverlap(t *testing.T) {
	simulate(t, func(s *site) {
		s.place("ny", newYork)
		s.place("ch", chicago)
		id := s.create(at17, ping25s, `"misfire_grace":"2h"`)
		s.until(47*hour + 60)
		s.start("a")
		s.until(47*hour + 90)
		s.wantLocal(id, "Jan 1 22:00 missed "+newYork, "Jan 1 23:00 missed "+chicago, "Jan 2 22:00 succeeded ny", "Jan 2 23:00 succeeded ch")
	})
}

func TestLocalTimeFollowsEachZonesClockChange(t *testing.T) {
	simulate(t, func(s *site) {
		s.place("ny", newYork)
		s.place("az", "America/Phoenix")
		// New York skipped 02:30 on 2 April 2000, and had 01:30 twice on 29 October.
		spring := s.create(`"cron":"0 30 2 2 4 ?","zone":"device","misfire":"catch_up"`, ping)
		fall := must(s.jobs.Create(s.Context(), operator, specOf(`"group":"fall","cron":"0 30 1 29 10 ?","zone":"device","misfire":"catch_up"`, ping), false)).ID
		s.until(320 * 24 * hour)
		s.start("a")
		s.until(320*24*hour + 1)
		s.wantLocal(spring, "Apr 2 07:00 succeeded ny", "Apr 2 09:30 succeeded az")
		s.wantLocal(fall, "Oct 29 05:30 succeeded ny", "Oct 29 08:30 succeeded az")
	})
}

func TestZoneIsOwedNothingWhileItHasNoDeviceOfTheTarget(t *testing.T) {
	simulate(t, func(s *site) {
		s.place("ny", newYork)
		s.place("other", chicago)
		id := s.create(at17, `"command":{"name":"ping","target":{"where":"feeder == \"ny\" or feeder == \"jp\""}}`)
		s.until(9 * hour) // an hour after 17:00 in Tokyo
		n := s.start("a")
		s.until(9*hour + 1)
		s.place("jp", "Asia/Tokyo")
		s.until(9*hour + 2)
		s.jump(n, 32*hour)
		s.until(32*hour + 1)
		s.wantLocal(id, "Jan 1 22:00 missed "+newYork, "Jan 2 08:00 succeeded jp")
	})
}

func TestDeviceThatChangesZoneHasNoTimeTwice(t *testing.T) {
	const denver = "America/Denver"
	simulate(t, func(s *site) {
		move := func(id, zone string) {
			must(s.services.Devices.Edit(s.Context(), operator, id, device.ProfileEdit{TimeZone: &zone}))
		}
		s.place("moved", newYork)
		s.place("early", newYork)
		id := s.create(at17, ping, `"misfire_grace":"1h"`)
		hourly := must(s.jobs.Create(s.Context(), operator, specOf(`"group":"hourly","cron":"0 0 * * * ?","zone":"device"`,
			`"command":{"name":"ping","target":{"device":"moved"}}`), false)).ID
		s.until(21 * hour)
		move("early", chicago)

		s.until(22 * hour)
		n := s.start("a")
		s.until(22*hour + 1)
		s.place("late", newYork) // it was not there at 17:00
		move("late", chicago)
		move("moved", "Asia/Tokyo")
		move("moved", chicago)
		s.until(22*hour + 2)

		n = s.jump(n, 23*hour)
		s.until(23*hour + 1)
		move("moved", denver)
		s.until(23*hour + 2)
		n = s.jump(n, 24*hour)
		s.until(24*hour + 1)
		today := []string{"Jan 1 22:00 succeeded moved", "Jan 1 23:00 succeeded early late", "Jan 2 00:00 skipped " + denver}
		s.wantLocal(id, today...)
		s.wantLocal(hourly, "Jan 1 01:00 missed "+newYork, "Jan 1 22:00 succeeded moved", "Jan 1 23:00 succeeded moved", "Jan 2 00:00 succeeded moved")

		s.jump(n, 48*hour+1)
		s.until(48*hour + 2)
		s.wantLocal(id, append(today, "Jan 2 23:00 missed "+chicago, "Jan 3 00:00 succeeded moved")...)
	})
}

func TestJobWithoutAScheduleRunsOnlyByHand(t *testing.T) {
	simulate(t, func(s *site) {
		id := s.create(ping)
		s.until(400 * 24 * hour)
		s.start("a")
		s.until(400*24*hour + 1)
		s.wantRuns(id)
		s.equal("status", must(s.jobs.RunNow(s.Context(), operator, id, nil)).Status, job.RunSucceeded)
		s.contains(errorOf(s.jobs.Create(s.Context(), operator, specOf(at17, scripted("return 1")), false)).Error(), "for a job that sends a command")
	})
}

package agent_test

import (
	"testing"
	"time"
)

func TestTimedCommandBeginsAndEndsOffline(t *testing.T) {
	scenario(t, func(r *rig) {
		r.send(r.shed(1, 3*time.Hour).starting(r.in(time.Hour)))
		r.replied("1 succeeded")
		r.goOffline()
		r.pass(time.Hour - time.Second)
		r.did()
		r.pass(time.Second)
		r.did("begin 1")
		r.pass(2*time.Hour - time.Second)
		r.did()
		r.pass(time.Second)
		r.did("end 1")
	})
}

func TestEmergencyActsFirstAndThenTheHighestSeq(t *testing.T) {
	scenario(t, func(r *rig) {
		first := r.shed(1, 3*time.Hour)
		r.send(first, r.shed(2, time.Hour).emergency(), r.shed(3, 2*time.Hour), first, r.shed(4, 4*time.Hour).with("decline", 1))
		r.did("begin 1", "begin 2")
		r.pass(4 * time.Hour)
		r.did("begin 3", "begin 1", "end 1")
	})
}

func TestSlowBeginGivesWayToAnEmergency(t *testing.T) {
	scenario(t, func(r *rig) {
		r.send(r.shed(1, time.Hour).with("begin_seconds", 600), r.shed(2, time.Hour).emergency())
		r.did("begin 1", "begin 2")
	})
}

func TestReplacementFollowsWithNoRelease(t *testing.T) {
	scenario(t, func(r *rig) {
		r.send(r.shed(1, 5*time.Hour).emergency(), r.shed(2, 4*time.Hour).replacing(1).with("accept_seconds", 30))
		r.pass(time.Minute)
		r.did("begin 1", "begin 2")

		// The device misses 3, so 4 comes with a cancel for 2, which may be first.
		r.send(cancel(5, 2))
		r.pass(time.Second)
		r.send(r.shed(4, time.Hour).replacing(3))
		r.pass(6 * time.Hour)
		r.did("begin 4", "end 4")
	})
}

// The server takes any reply to a replacement to mean that the device has let its predecessor go.
func TestRefusedReplacementStillDropsItsPredecessor(t *testing.T) {
	for reply, spoil := range map[string]func(command) command{
		"2 declined opted out": func(c command) command { return c.with("decline", 1) },
		"2 failed expired":     func(c command) command { c.ExpiresAt = c.ExpiresAt.Add(-24 * time.Hour); return c },
		`2 failed unknown command "dim": this device has no handler for it`: func(c command) command { c.Name = "dim"; return c },
	} {
		scenario(t, func(r *rig) {
			r.send(r.shed(1, 5*time.Hour), spoil(r.shed(2, 5*time.Hour).replacing(1)))
			r.replied("1 succeeded", reply)
			r.pass(time.Minute)
			r.did("begin 1", "end 1")
			r.powerCut(time.Second)
			r.did()

			r.send(cmd(3, "once", nil).starting(r.in(time.Hour)), spoil(r.shed(4, 5*time.Hour).replacing(3)))
			r.pass(2 * time.Hour)
			r.did()
		})
	}
}

func TestUnitResumesAtARandomMomentWithinTheSpan(t *testing.T) {
	early := 0
	for range 30 {
		scenario(t, func(r *rig) {
			c := r.shed(1, time.Minute)
			c.Params = nil // so 30 minutes
			r.send(c)
			r.goOffline()
			r.pass(time.Minute)
			r.did("begin 1")
			r.pass(15 * time.Minute)
			if len(r.take(&r.events)) == 1 {
				early++
				return
			}
			r.pass(15 * time.Minute)
			r.did("end 1")
		})
	}
	if early == 0 || early == 30 {
		t.Errorf("%d of 30 units resumed in the first half", early)
	}
}

func TestRestoresSpanWinsWhicheverComesFirst(t *testing.T) {
	const ages = "2000000h"
	for _, order := range [][2]int{{0, 1}, {1, 0}} {
		for _, c := range []struct {
			shed, restore string
			want          []string
		}{
			{ages, "10s", []string{"begin 1", "end 1"}},
			{"0s", ages, []string{"begin 1"}},
		} {
			scenario(t, func(r *rig) {
				pair := []command{restore(2, c.restore), cancel(3, 1)}
				r.send(r.shed(1, time.Hour).with("resume_within", c.shed), pair[order[0]])
				r.pass(time.Second)
				r.send(pair[order[1]])
				r.pass(10 * time.Second)
				r.did(c.want...)
			})
		}
	}
}

func TestRestoreNeverLengthensAHold(t *testing.T) {
	const ages = "2000000h"
	for name, before := range map[string][]command{"its end": nil, "a cancel": {cancel(2, 1)}, "a restore": {restore(2, "1m")}} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(r *rig) {
				length := time.Hour
				if before == nil {
					length = time.Minute
				}
				r.send(r.shed(1, length).with("resume_within", "1m"))
				r.send(before...)
				r.pass(3 * time.Second)
				r.send(restore(3, ages))
				r.pass(2 * time.Minute)
				r.did("begin 1", "end 1")
			})
		})
	}
}

func TestRestoreSparesLaterShedsAndRevivesNone(t *testing.T) {
	scenario(t, func(r *rig) {
		r.send(r.shed(1, time.Hour), cancel(2, 1))
		r.pass(time.Minute)
		r.send(restore(3, "24h"))
		r.did("begin 1", "end 1")
		r.send(r.shed(5, time.Hour), restore(4, "0s"))
		r.pass(time.Minute)
		r.did("begin 5")
	})
}

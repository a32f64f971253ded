package agent_test

import (
	"strings"
	"testing"
	"time"
)

func TestReplySaysWhatBecameOfTheCommand(t *testing.T) {
	scenario(t, func(r *rig) {
		timed, late := cmd(7, "once", nil), cmd(9, "once", nil)
		timed.EndsAt = r.in(time.Hour)
		late.SentAt, late.ExpiresAt = r.in(-time.Hour), r.in(-time.Minute)
		r.send(
			cmd(1, "once", params{"result": params{"a": 1}}),
			cmd(2, "once", params{"decline": "busy"}),
			cmd(3, "once", params{"fail": "jammed"}),
			cmd(4, "once", params{"panic": "oops"}),
			cmd(5, "dance", nil),
			cmd(6, "shed", nil),
			timed,
			restore(8, "soon"),
			late,
			cancel(10, 99),
			cmd(11, "once", params{"result": strings.Repeat("x", 200_000)}),
		)
		r.replied(
			`1 succeeded {"a":1}`,
			"2 declined no: busy",
			"3 failed jammed",
			"4 failed handler panicked: oops",
			`5 failed unknown command "dance": this device has no handler for it`,
			"6 failed shed is a timed command on this device; send it with ends_at",
			"7 failed this device cannot end a once; send it without ends_at",
			`8 failed resume_within is "soon"; give a duration such as 30m`,
			"9 failed expired",
			"10 succeeded",
			"11 succeeded result left out: it has 200002 bytes and the limit is 131072",
		)
		r.did("run 1", "run 2", "run 3", "run 4", "run 11")
	})
}

func TestUnreadableCommandIsAcknowledgedAndIgnored(t *testing.T) {
	scenario(t, func(r *rig) {
		for _, payload := range []string{``, `{`, `[]`, `{"name":"once"}`, `{"id":"1","name":"once","ends_at":"noon"}`} {
			r.transmit([]byte(payload))
		}
		r.send(cmd(2, "once", nil))
		r.did("run 2")
		if r.pubacks != 6 {
			r.Errorf("got %d PUBACKs, want 6", r.pubacks)
		}
	})
}

func TestRepeatGetsTheStoredReplyAndDoesNotRun(t *testing.T) {
	scenario(t, func(r *rig) {
		c := cmd(1, "again", params{"result": 7})
		r.send(c, c)
		r.powerCut(time.Minute)
		r.send(c)
		r.did("run 1")
		r.replied("1 succeeded 7", "1 succeeded 7", "1 succeeded 7")
	})
}

func TestSlowHandlerHoldsUpOrdinaryCommandsButNoEmergency(t *testing.T) {
	scenario(t, func(r *rig) {
		r.send(cmd(1, "once", params{"seconds": 60}), cmd(5, "once", nil), cmd(2, "once", nil))
		r.pass(2 * time.Second)
		r.replied("1 running")
		r.send(cmd(3, "once", params{"seconds": 600}).emergency(), cmd(4, "once", nil).emergency(), r.shed(6, time.Hour))
		r.did("run 1", "run 3", "run 4", "begin 6")
		r.pass(time.Minute)
		r.did("run 2", "run 5")
	})
}

func TestCommandWaitsForItsStartUnlessCanceled(t *testing.T) {
	scenario(t, func(r *rig) {
		start := r.in(time.Hour)
		r.send(cmd(1, "once", nil).starting(start), cmd(2, "once", nil).starting(start), cancel(3, 2))
		r.goOffline()
		r.powerCut(time.Minute)
		r.pass(59*time.Minute - time.Second)
		r.did()
		r.pass(time.Second)
		r.did("run 1")
		r.goOnline()
		r.replied("3 succeeded", "1 succeeded")
	})
}

func TestCancelEndsTheContextOfARunningHandler(t *testing.T) {
	scenario(t, func(r *rig) {
		r.send(cmd(1, "once", params{"seconds": 60}), cmd(2, "once", nil), cancel(3, 1))
		r.did("run 1", "run 2")
	})
}

func TestCommandNeverActsIfItsWithdrawalCameFirst(t *testing.T) {
	scenario(t, func(r *rig) {
		r.send(cancel(10, 1), cancel(11, 2), cmd(12, "once", nil).replacing(3), restore(5, "0s"))
		r.powerCut(time.Minute)
		r.send(cmd(1, "once", nil), r.shed(2, time.Hour), cmd(3, "once", nil), r.shed(4, time.Hour))
		r.pass(2 * time.Hour)
		r.did("run 12")
		r.replied("10 succeeded", "11 succeeded", "12 succeeded", "5 succeeded")
	})
}

func TestOlderSettingDoesNotWin(t *testing.T) {
	scenario(t, func(r *rig) {
		newer := cmd(2, "set_target", nil).emergency()
		newer.ExpiresAt = r.in(time.Hour)
		r.send(newer)
		r.powerCut(20 * 24 * time.Hour)
		r.send(cmd(1, "set_target", nil))
		r.did("run 2")
		r.replied("2 succeeded", "1 succeeded a later set_target has taken its place")

		r.send(cmd(3, "set_target", params{"seconds": 60}), cmd(4, "set_target", params{"seconds": 5}).emergency())
		r.did("run 3", "run 4")
		r.replied("3 failed stopped for an emergency that overwrites it")
	})
}

func TestScheduledSettingWinsOverOneMadeBeforeItsStart(t *testing.T) {
	scenario(t, func(r *rig) {
		r.send(
			cmd(1, "set_target", nil).starting(r.in(3*time.Hour)),
			cmd(2, "set_target", nil).starting(r.in(2*time.Hour)),
			cmd(3, "set_target", nil),
		)
		r.powerCut(4 * time.Hour)
		r.did("run 3", "run 1")
	})
}

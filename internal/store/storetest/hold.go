package storetest

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

func (f *fixture) hold(r *command.Record) {
	f.Helper()
	f.ok(f.store.HoldCommands(f.ctx, []string{r.ID}, f.now))
}

func (f *fixture) release(r *command.Record) {
	f.Helper()
	f.ok(f.store.ReleaseCommands(f.ctx, []string{r.ID}, f.now))
}

var holdPromises = promises{
	"HeldCommandIsInNoMailboxUntilItIsReleased": func(f *fixture) {
		r := f.send(shed(), 1, 2, 3)
		f.hear(r, command.Delivered, 2)
		f.hear(r, command.Succeeded, 3)
		f.hold(r)
		f.wantRecipients(r)
		f.wantStates(r, states{command.Held: {1}, command.Delivered: {2}, command.Succeeded: {3}})

		_, before := f.changes(0)
		f.release(r)
		news, _ := f.changes(before)
		f.equal("news", seqsOf(news...), seqsOf(r))
		f.wantRecipients(r, 1, 2, 3)
		f.wantStates(r, states{command.Queued: {1}, command.Delivered: {2}, command.Succeeded: {3}})
	},

	"OnlyCommandsThatLastOrAreYetToStartAreHeld": func(f *fixture) {
		now, later := f.send(plain(), 1), f.send(plain().starting(f.now.Add(time.Hour)), 1)
		f.hold(now)
		f.hold(later)
		f.wantRecipients(now, 1)
		f.wantRecipients(later)
	},

	"CancelOfAHeldCommandReachesEveryoneWhoMayHaveGotIt": func(f *fixture) {
		r := f.send(shed(), 1, 2)
		f.hold(r)
		f.cancel(r)
		f.release(r)
		f.wantRecipients(r)
		f.wantStates(r, states{command.Canceled: {1, 2}})
		f.wantRecalls(recallOf(r, 1, 2))
	},

	"HeldCommandExpires": func(f *fixture) {
		r := f.send(shed(), 1)
		f.hold(r)
		f.wait(2 * time.Hour)
		f.expire()
		f.release(r)
		f.wantStates(r, states{command.Expired: {1}})
		f.wantLive()
	},

	"HeldRolloutTakesNoStepAndGoesOnFromItsWave": func(f *fixture) {
		r := f.send(plain().staged(command.RolloutPlan{Waves: []float64{10, 50}, Deadline: fleet.Duration(2 * time.Second)}), hundred()...)
		wave := f.queued(r)
		f.hold(r)
		f.pass(5 * time.Second)
		f.wantRollout(r, command.RolloutRunning, 90)
		f.wantRecipients(r)

		f.release(r)
		f.pass(time.Second)
		f.wantRecipients(r, wave...)
		f.pass(2 * time.Second)
		f.wantRollout(r, command.RolloutRunning, 50)
	},

	"SeqsSkipForwardAndNeverBack": func(f *fixture) {
		through := command.SeqAfterRestore(f.now)
		f.ok(f.store.SkipSeqs(f.ctx, through))
		f.ok(f.store.SkipSeqs(f.ctx, 5))
		f.equal("seq", f.stored(f.send(plain(), 1)).Seq, through+1)
	},
}

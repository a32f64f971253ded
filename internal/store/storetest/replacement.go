package storetest

import (
	"errors"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/devicetype"
	"github.com/kingfleet/kingfleet/internal/store"
)

var replacementPromises = promises{
	"ReplacementTakesOverWithNoReleaseInBetween": func(f *fixture) {
		older, unrelated := f.send(shed().keyed("peak"), 1, 2), f.send(shed().keyed("Peak"), 1)
		f.hear(older, command.Succeeded, 1)
		newer := f.send(shed().keyed("peak"), 1, 2, 3)
		f.equal("replaces", newer.Replaces.ID, older.ID)
		f.wantStates(older, states{command.Succeeded: {1}, command.Superseded: {2}})
		f.wantRecipients(older)
		f.wantLive(unrelated, newer)
		f.wantRecalls()
	},

	"CommandSaysWhoEndedItAndAReplacedOneCannotBeCanceled": func(f *fixture) {
		older, newer := f.replacedShed(shed(), shed())
		f.equal("ending", f.stored(older).Ending, newer.AsReplacement())
		f.refused(errorOf(f.store.CancelCommand(f.ctx, older.ID, canceler, f.now)), fleet.ErrConflict)
		f.wantLive(newer)
		canceledAt := f.now
		f.cancel(newer)
		f.wait(time.Minute)
		f.equal("ending", f.cancel(newer).Ending, command.Ending{At: canceledAt, By: canceler})
		f.equal("its cancels", len(f.list(store.CommandQuery{CancelsOf: newer.ID, Limit: 9})), 1)
	},
	"OnlyOneOfConcurrentSuccessorsIsAcceptedAndNoneAfterACancel": func(f *fixture) {
		submission := f.submission(shed(), 1)
		submission.Replaces = f.send(shed(), 1).ID
		refusals := together(4, func(int) error { return errorOf(f.store.AcceptCommand(f.ctx, submission)) })
		f.equal("accepted", len(slices.DeleteFunc(refusals, func(err error) bool { return errors.Is(err, fleet.ErrConflict) })), 1)
		submission.Replaces = f.cancel(f.list(store.CommandQuery{Limit: 1})[0]).ID
		f.refused(errorOf(f.store.AcceptCommand(f.ctx, submission)), fleet.ErrConflict)
		f.wantLive()
	},
	"NoSuccessorReachesADeviceThatWasRestored": func(f *fixture) {
		last := f.send(shed().emergency().keyed("peak"), 1, 2)
		f.send(named(aircon.Restore), 2)
		for range 2 {
			submission := f.submission(shed().emergency(), 1, 2, 3)
			submission.Replaces = last.ID
			last = f.accept(submission)
			f.wantRecipients(last, 1, 3)
			f.equal("key", last.ReplaceKey, "peak")
		}
	},
	"RepeatsAreCanceledAndReplacedWithTheirCommand": func(f *fixture) {
		again := func(r *command.Record) *command.Record {
			submission := f.submission(shed().emergency(), 2)
			submission.Repeats = r.ID
			return f.accept(submission)
		}
		first := f.send(shed().emergency().keyed("peak"), 1, 2)
		repeat := again(again(first))
		second := f.send(shed().emergency().keyed("peak"), 1, 2)
		f.equal("replaced by", f.stored(repeat).Ending.ReplacedBy, second.ID)
		f.wantLive(second)
		f.equal("canceled by", f.cancel(again(second)).Ending.By, canceler)
		f.wantLive()
		f.send(shed(), 3)
		f.equal("emergencies", len(must(f.store.CommandsByTrait(f.ctx, command.TraitQuery{Trait: devicetype.Curtails, Emergencies: true, Limit: 9}))(f)), 5)
	},
	"AbortedRolloutKnowsWhatWentOut": func(f *fixture) {
		sent := f.send(plain().staged(command.RolloutPlan{Waves: []float64{10, 30, 60}, Pause: fleet.Duration(time.Minute)}), hundred()...)
		f.send(plain(), 1)
		f.equal("rollouts", seqsOf(f.list(store.CommandQuery{Rollouts: true, Limit: 9})...), seqsOf(sent))
		f.hear(sent, command.Succeeded, sent.Recipients().ToArray()...)
		f.wait(time.Second)
		f.expire()
		aborted := must(f.store.SteerRollout(f.ctx, sent.ID, command.AbortRollout, f.now))(f)
		f.equal("next wave, waves sent, never sent", []int{aborted.Progress.Wave, aborted.WavesSent(), int(aborted.Unreleased().GetCardinality())}, []int{2, 1, 90})
		f.equal("status", aborted.Status(f.now), command.Status(command.RolloutAborted))
	},
	"DeviceLeftOutOfAReplacementIsRecalled": func(f *fixture) {
		older := f.send(shed().emergency().keyed("peak"), 1, 2)
		f.send(shed().keyed("peak"), 1)
		f.wantRecalls(recallOf(older, 2))
	},

	"FinishedCommandIsNotReplaced": func(f *fixture) {
		f.hear(f.send(plain().keyed("light"), 1), command.Succeeded, 1)
		f.equal("replaces", f.send(plain().keyed("light"), 1).Replaces, command.Predecessor{})
	},

	"CancelOfAReplacementRecallsTheOriginalFromDevicesThatMissedIt": func(f *fixture) {
		original, replacement := f.replacedShed(shed(), shed())
		f.cancel(replacement)
		f.wantRecalls(recallOf(replacement, 1, 2, 3), recallOf(original, 2, 3))
	},

	"ExpiryOfAReplacementRecallsTheOriginalFromDevicesThatMissedIt": func(f *fixture) {
		original, _ := f.replacedShed(shed(), shed().lasting(time.Minute))
		f.wait(time.Minute)
		f.expire()
		f.expire()
		f.wantRecalls(recallOf(original, 2, 3))
	},

	"OriginalThatHasEndedIsNotRecalled": func(f *fixture) {
		original, replacement := f.replacedShed(shed().lasting(time.Minute), shed())
		f.now = original.EndsAt
		f.cancel(replacement)
		f.wantRecalls(recallOf(replacement, 1, 2, 3))
	},

	"RestoreRecallsAShedWhoseReplacementWasMissed": func(f *fixture) {
		original, replacement := f.replacedShed(shed(), shed())
		f.send(named(aircon.Restore), 1, 2)
		f.wantRecalls(recallOf(replacement, 1, 2), recallOf(original, 2))
	},

	"ChainRecallsTheFirstLinkBehindTheLast": func(f *fixture) {
		first, second := f.replacedShed(shed().emergency(), shed())
		third := f.send(shed().keyed("peak"), 1, 2)
		f.equal("replaces", third.Replaces.ID, second.ID)
		behindThird := recall{first.ID, command.Normal, first.EndsAt, numbers{2}}
		f.wantRecalls(recallOf(second, 3), recallOf(first, 3), behindThird)
		f.equal("first of the four newest", f.list(store.CommandQuery{Limit: 4})[3].ID, third.ID)
	},

	"ConcurrentReplacementsFormOneChain": func(f *fixture) {
		submission := f.submission(plain().keyed("light"), 1)
		f.ok(errors.Join(together(8, func(int) error {
			_, err := f.store.AcceptCommand(f.ctx, submission)
			return err
		})...))
		chain := f.list(store.CommandQuery{Limit: 10})
		f.equal("length", len(chain), 8)
		for i, older := range chain[1:] {
			f.equal("replaces", chain[i].Replaces.ID, older.ID)
		}
		f.wantLive(chain[0])
	},
}

// replacedShed has devices 1 to 3 accept one shed. Of its replacement, 1 accepts
// it, 2 only acknowledges it, and 3 hears nothing.
func (f *fixture) replacedShed(first, second request) (original, replacement *command.Record) {
	f.Helper()
	original = f.send(first.keyed("peak"), 1, 2, 3)
	f.hear(original, command.Succeeded, 1, 2, 3)
	replacement = f.send(second.keyed("peak"), 1, 2, 3)
	f.hear(replacement, command.Succeeded, 1)
	f.hear(replacement, command.Delivered, 2)
	return original, replacement
}

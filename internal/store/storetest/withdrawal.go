package storetest

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

var withdrawalPromises = promises{
	"CancelOfAnUntimedCommandOnlyEmptiesMailboxes": func(f *fixture) {
		sent := f.send(plain(), 1, 2, 3)
		f.hear(sent, command.Delivered, 2)
		f.hear(sent, command.Succeeded, 3)
		canceled := f.cancel(sent)
		f.equal("answer", canceled, f.stored(sent))
		f.wantStates(sent, states{command.Canceled: {1, 2}, command.Succeeded: {3}})
		f.wantLive()
		f.wantRecalls()
	},

	"CancelOfATimedCommandGoesToEveryDeviceWhateverItsState": func(f *fixture) {
		f.exempt(f.newDevices(1)...)
		sent := f.send(shed().emergency().ttl(time.Minute), 0, 1, 2, 3, 4)
		f.hear(sent, command.Delivered, 2)
		f.hear(sent, command.Succeeded, 3)
		f.hear(sent, command.Declined, 4)
		f.wait(time.Hour)
		f.cancel(sent)
		f.wantStates(sent, states{command.Exempt: {0}, command.Expired: {1}, command.Unanswered: {2}, command.Succeeded: {3}, command.Declined: {4}})
		f.wantRecipients(sent)
		f.wantRecalls(recall{sent.ID, command.Emergency, sent.EndsAt, numbers{1, 2, 3, 4}})
	},

	"CommandThatHasYetToStartIsRecalled": func(f *fixture) {
		sent := f.send(plain().starting(f.now.Add(time.Hour)), 1)
		f.hear(sent, command.Running, 1)
		f.cancel(sent)
		f.wantRecalls(recall{sent.ID, command.Normal, sent.StartsAt, numbers{1}})
	},

	"SecondCancelChangesNothing": func(f *fixture) {
		sent := f.send(shed(), 1)
		first := f.cancel(sent)
		f.wait(time.Minute)
		f.equal("second answer", f.cancel(sent), first)
		f.wantRecalls(recallOf(sent, 1))
	},

	"CancelCannotBeCanceled": func(f *fixture) {
		f.cancel(f.send(shed(), 1))
		f.refused(errorOf(f.store.CancelCommand(f.ctx, f.list(store.CommandQuery{Limit: 1})[0].ID, canceler, f.now)), fleet.ErrConflict)
	},

	"ReplyAfterAWithdrawalCountsButBringsNothingBack": func(f *fixture) {
		sent := f.send(shed(), 1, 2, 3)
		f.send(named(aircon.Restore), 1, 2)
		f.hear(sent, command.Succeeded, 1)
		f.hear(sent, command.Delivered, 2)
		f.wantStates(sent, states{command.Succeeded: {1}, command.Canceled: {2}, command.Queued: {3}})
		f.wantRecipients(sent, 3)
	},

	"RestoreWithdrawsEveryEarlierShedFromItsAudience": func(f *fixture) {
		running, future := f.send(shed().emergency(), 1, 2), f.send(shed().starting(f.now.Add(time.Hour)), 1)
		elsewhere, timed := f.send(shed(), 3), f.send(plain().lasting(time.Hour), 1)
		restore := f.send(named(aircon.Restore), 1)
		later := f.send(shed(), 1)
		f.wantRecipients(running, 2)
		f.wantRecipients(later, 1)
		f.wantLive(running, elsewhere, timed, restore, later)
		f.wantRecalls(recallOf(future, 1), recallOf(running, 1))
	},

	"RestoreFindsWideAndNarrowShedsWhateverItsOwnWidth": func(f *fixture) {
		wide, first, second := f.send(shed(), hundred()...), f.send(shed(), 1), f.send(shed(), 2)
		f.send(named(aircon.Restore), 1)
		f.wantRecalls(recallOf(first, 1), recallOf(wide, 1))
		f.wantRecipients(second, 2)
		f.send(named(aircon.Restore), hundred()...)
		f.wantRecipients(wide)
		f.wantRecipients(second)
	},

	"DeviceIsRecalledOnlyOnce": func(f *fixture) {
		sent := f.send(shed(), 1, 2)
		f.send(named(aircon.Restore), 1)
		f.send(named(aircon.Restore), 1)
		f.cancel(sent)
		f.wantRecalls(recallOf(sent, 1), recallOf(sent, 2))
	},
}

package storetest

import (
	"errors"
	"slices"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

var slotPromises = promises{
	"ClaimTakesOnlySlotsWhoseEpochIsTheOneSeen": func(f *fixture) {
		const last = fleet.SlotCount - 1
		f.equal("first claim", f.claim("a", lease(0, 0), lease(last, 0)), []fleet.Lease{lease(0, 1), lease(last, 1)})
		f.equal("second claim", f.claim("b", lease(last, 1), lease(0, 0), lease(5, 0), lease(6, 9)), []fleet.Lease{lease(last, 2), lease(5, 1)})
		f.equal("empty claim", len(f.claim("c")), 0)
		claims := must(f.store.Claims(f.ctx))(f)
		f.equal("claims", claims, &store.Claims{0: {Node: "a", Epoch: 1}, 5: {Node: "b", Epoch: 1}, last: {Node: "b", Epoch: 2}})
	},

	"EachContestedSlotHasOneWinner": func(f *fixture) {
		won := make([][]fleet.Lease, 4)
		f.ok(errors.Join(together(len(won), func(i int) (err error) {
			var seen []fleet.Lease
			for slot := range fleet.Slot(fleet.SlotCount) {
				seen = append(seen, lease(slot, 0))
			}
			if i%2 == 1 {
				slices.Reverse(seen)
			}
			won[i], err = f.store.ClaimSlots(f.ctx, "node", seen)
			return err
		})...))
		f.equal("leases", len(slices.Concat(won...)), fleet.SlotCount)
	},

	"FormerOwnersCommandIsRefused": func(f *fixture) {
		submission := f.submission(plain(), 0)
		submission.Lease = &f.claim("a", lease(7, 0))[0]
		first := f.accept(submission)
		f.claim("b", *submission.Lease)
		f.refused(errorOf(f.store.AcceptCommand(f.ctx, submission)), store.ErrFenced)
		f.wantLive(first)
	},

	"OneEndedLeaseRefusesAWholeBatchOfReceipts": func(f *fixture) {
		leases := f.claim("a", lease(1, 0), lease(2, 0))
		f.claim("b", leases[1])
		sent := f.send(plain(), 1, 2)
		receipts := []command.Receipt{
			{CommandID: sent.ID, Device: 1, State: command.Succeeded, Lease: leases[0]},
			{CommandID: sent.ID, Device: 2, State: command.Succeeded, Lease: leases[1]},
		}
		f.refused(errorOf(f.store.RecordReceipts(f.ctx, receipts, f.now)), store.ErrFenced)
		f.wantStates(sent, states{command.Queued: {1, 2}})
		f.record(receipts[0])
		f.wantStates(sent, states{command.Succeeded: {1}, command.Queued: {2}})
	},

	"NoFencedWriteCommitsAfterATakeover": func(f *fixture) {
		submission := f.submission(plain().emergency(), 0)
		submission.Lease = &f.claim("a", lease(7, 0))[0]
		var atTakeover, atEnd fleet.Revision
		errs := together(4, func(i int) (err error) {
			if i == 0 {
				if _, err = f.store.ClaimSlots(f.ctx, "b", []fleet.Lease{*submission.Lease}); err == nil {
					_, atTakeover, err = f.store.LiveCommands(f.ctx)
				}
				return err
			}
			for try := 0; try < 100 && err == nil; try++ {
				_, err = f.store.AcceptCommand(f.ctx, submission)
			}
			return err
		})
		f.ok(errs[0])
		f.winners(errs, store.ErrFenced)
		_, atEnd = f.changes(0)
		f.equal("revision", atEnd, atTakeover)
	},
}

func lease(slot fleet.Slot, epoch uint64) fleet.Lease { return fleet.Lease{Slot: slot, Epoch: epoch} }

func (f *fixture) claim(node string, seen ...fleet.Lease) []fleet.Lease {
	f.Helper()
	return must(f.store.ClaimSlots(f.ctx, node, seen))(f)
}

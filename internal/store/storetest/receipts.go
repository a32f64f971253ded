package storetest

import (
	"errors"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

var receiptPromises = promises{
	"ReceiptsAreEnteredInOrder": func(f *fixture) {
		sent := f.send(plain(), 0, 1, 2, 3, 4, 5)
		var receipts []fleet.Receipt
		for device, heard := range [][]fleet.DeliveryState{
			{fleet.Delivered, fleet.Delivered},
			{fleet.Delivered, fleet.Running},
			{fleet.Succeeded, fleet.Delivered},
			{fleet.Running, fleet.Failed, fleet.Running},
			{fleet.Succeeded, fleet.Declined},
		} {
			for _, state := range heard {
				receipts = append(receipts, fleet.Receipt{CommandID: sent.ID, Device: fleet.DeviceNumber(device), State: state})
			}
		}
		f.record(receipts...)
		f.wantStates(sent, states{
			fleet.Delivered: {0}, fleet.Running: {1}, fleet.Succeeded: {2}, fleet.Failed: {3}, fleet.Declined: {4}, fleet.Queued: {5},
		})
	},

	"UntimedCommandWaitsUntilEachDeviceReplies": func(f *fixture) {
		sent := f.send(plain(), 1, 2)
		f.hear(sent, fleet.Delivered, 1, 2)
		f.hear(sent, fleet.Succeeded, 1)
		f.wantRecipients(sent, 2)
		f.wantLive(sent)
		f.hear(sent, fleet.Failed, 2)
		f.wantLive()
		f.equal("finished at", f.stored(sent).FinishedAt, f.now)
	},

	"TimedCommandStaysInTheMailboxOfDevicesThatAcceptedIt": func(f *fixture) {
		sent := f.send(shed(), 1, 2)
		f.hear(sent, fleet.Succeeded, 1)
		f.hear(sent, fleet.Declined, 2)
		f.wantRecipients(sent, 1)
		f.wantLive(sent)
	},

	"StrayRepliesAreReturnedAndTheRestEntered": func(f *fixture) {
		sent := f.send(plain(), 1)
		strays := []fleet.Receipt{{CommandID: sent.ID, Device: 2, State: fleet.Failed}}
		for _, id := range unstorableText {
			strays = append(strays, fleet.Receipt{CommandID: id, Device: 1, State: fleet.Failed})
		}
		got := f.record(append(strays,
			fleet.Receipt{CommandID: "pruned", Device: 1, State: fleet.Delivered},
			fleet.Receipt{CommandID: sent.ID, Device: 1, State: fleet.Succeeded})...)
		f.equal("strays", byCommandID(got), byCommandID(strays))
		f.wantStates(sent, states{fleet.Succeeded: {1}})
		f.equal("strays of an empty batch", len(f.record()), 0)
	},

	"RemarkIsThatOfTheLastReply": func(f *fixture) {
		sent := f.send(plain(), 1, 2, 3, 4, 5)
		reply := func(device fleet.DeviceNumber, state fleet.DeliveryState, remark fleet.Remark) fleet.Receipt {
			return fleet.Receipt{CommandID: sent.ID, Device: device, State: state, Remark: remark}
		}
		busy, done := fleet.Remark{Reason: "büsy"}, fleet.Remark{Result: []byte(`{"ok":true}`)}
		f.record(reply(1, fleet.Running, busy), reply(2, fleet.Running, busy), reply(3, fleet.Failed, busy), reply(4, fleet.Succeeded, done))
		f.record(
			reply(1, fleet.Succeeded, done),
			reply(2, fleet.Succeeded, fleet.Remark{}), // outdates the reason
			reply(3, fleet.Failed, fleet.Remark{}),    // only repeats
			reply(4, fleet.Running, busy),             // was overtaken
			reply(5, fleet.Succeeded, fleet.Remark{}),
		)
		f.equal("remarks", f.remarks(sent, 1, 2, 3, 4, 5), map[fleet.DeviceNumber]fleet.Remark{1: done, 3: busy, 4: done})
		f.equal("remarks asked for", f.remarks(sent, 3), map[fleet.DeviceNumber]fleet.Remark{3: busy})
		f.equal("remarks on another command", len(f.remarks(f.send(plain(), 1), 1)), 0)
	},

	"ConcurrentReceiptsAreAllKept": func(f *fixture) {
		devices := firstNumbers(16)
		a, b := f.send(plain(), devices...), f.send(plain(), devices...)
		f.ok(errors.Join(together(len(devices), func(i int) error {
			_, err := f.store.RecordReceipts(f.ctx, []fleet.Receipt{
				{CommandID: b.ID, Device: devices[i], State: fleet.Failed},
				{CommandID: a.ID, Device: devices[i], State: fleet.Succeeded},
			}, f.now)
			return err
		})...))
		f.wantStates(a, states{fleet.Succeeded: devices})
		f.wantStates(b, states{fleet.Failed: devices})
	},
}

func byCommandID(receipts []fleet.Receipt) map[string]fleet.Receipt {
	byID := make(map[string]fleet.Receipt)
	for _, receipt := range receipts {
		byID[receipt.CommandID] = receipt
	}
	return byID
}

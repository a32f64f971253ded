package storetest

import (
	"errors"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

var receiptPromises = promises{
	"ReceiptsAreEnteredInOrder": func(f *fixture) {
		sent := f.send(plain(), 0, 1, 2, 3, 4, 5)
		var receipts []command.Receipt
		for device, heard := range [][]command.DeliveryState{
			{command.Delivered, command.Delivered},
			{command.Delivered, command.Running},
			{command.Succeeded, command.Delivered},
			{command.Running, command.Failed, command.Running},
			{command.Succeeded, command.Declined},
		} {
			for _, state := range heard {
				receipts = append(receipts, command.Receipt{CommandID: sent.ID, Device: fleet.DeviceNumber(device), State: state})
			}
		}
		f.record(receipts...)
		f.wantStates(sent, states{
			command.Delivered: {0}, command.Running: {1}, command.Succeeded: {2}, command.Failed: {3}, command.Declined: {4}, command.Queued: {5},
		})
	},

	"UntimedCommandWaitsUntilEachDeviceReplies": func(f *fixture) {
		sent := f.send(plain(), 1, 2)
		f.hear(sent, command.Delivered, 1, 2)
		f.hear(sent, command.Succeeded, 1)
		f.wantRecipients(sent, 2)
		f.wantLive(sent)
		f.hear(sent, command.Failed, 2)
		f.wantLive()
		f.equal("finished at", f.stored(sent).FinishedAt, f.now)
	},

	"TimedCommandStaysInTheMailboxOfDevicesThatAcceptedIt": func(f *fixture) {
		sent := f.send(shed(), 1, 2)
		f.hear(sent, command.Succeeded, 1)
		f.hear(sent, command.Declined, 2)
		f.wantRecipients(sent, 1)
		f.wantLive(sent)
	},

	"StrayRepliesAreReturnedAndTheRestEntered": func(f *fixture) {
		sent := f.send(plain(), 1)
		strays := []command.Receipt{{CommandID: sent.ID, Device: 2, State: command.Failed}}
		for _, id := range unstorableText {
			strays = append(strays, command.Receipt{CommandID: id, Device: 1, State: command.Failed})
		}
		got := f.record(append(strays,
			command.Receipt{CommandID: "pruned", Device: 1, State: command.Delivered},
			command.Receipt{CommandID: sent.ID, Device: 1, State: command.Succeeded})...)
		f.equal("strays", byCommandID(got), byCommandID(strays))
		f.wantStates(sent, states{command.Succeeded: {1}})
		f.equal("strays of an empty batch", len(f.record()), 0)
	},

	"RemarkIsThatOfTheLastReply": func(f *fixture) {
		sent := f.send(plain(), 1, 2, 3, 4, 5)
		reply := func(device fleet.DeviceNumber, state command.DeliveryState, remark command.Remark) command.Receipt {
			return command.Receipt{CommandID: sent.ID, Device: device, State: state, Remark: remark}
		}
		busy, done := command.Remark{Reason: "büsy"}, command.Remark{Result: []byte(`{"ok":true}`)}
		f.record(reply(1, command.Running, busy), reply(2, command.Running, busy), reply(3, command.Failed, busy), reply(4, command.Succeeded, done))
		f.record(
			reply(1, command.Succeeded, done),
			reply(2, command.Succeeded, command.Remark{}), // outdates the reason
			reply(3, command.Failed, command.Remark{}),    // only repeats
			reply(4, command.Running, busy),               // was overtaken
			reply(5, command.Succeeded, command.Remark{}),
		)
		f.equal("remarks", f.remarks(sent, 1, 2, 3, 4, 5), map[fleet.DeviceNumber]command.Remark{1: done, 3: busy, 4: done})
		f.equal("remarks asked for", f.remarks(sent, 3), map[fleet.DeviceNumber]command.Remark{3: busy})
		f.equal("remarks on another command", len(f.remarks(f.send(plain(), 1), 1)), 0)
	},

	"ConcurrentReceiptsAreAllKept": func(f *fixture) {
		devices := firstNumbers(16)
		a, b := f.send(plain(), devices...), f.send(plain(), devices...)
		f.ok(errors.Join(together(len(devices), func(i int) error {
			_, err := f.store.RecordReceipts(f.ctx, []command.Receipt{
				{CommandID: b.ID, Device: devices[i], State: command.Failed},
				{CommandID: a.ID, Device: devices[i], State: command.Succeeded},
			}, f.now)
			return err
		})...))
		f.wantStates(a, states{command.Succeeded: devices})
		f.wantStates(b, states{command.Failed: devices})
	},
}

func byCommandID(receipts []command.Receipt) map[string]command.Receipt {
	byID := make(map[string]command.Receipt)
	for _, receipt := range receipts {
		byID[receipt.CommandID] = receipt
	}
	return byID
}

package storetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

var overloadPromises = promises{
	"EmergencyAndItsEndOvertakeRoutineWrites": func(f *fixture) {
		busy := f.newDevices(1)[0]
		f.save(busy)
		standing, doomed := f.send(shed().emergency(), 1), f.send(shed().emergency(), 2)
		accept := func(r request) func() error {
			s := f.submission(r, 3)
			return func() error { _, err := f.store.AcceptCommand(f.ctx, s); return err }
		}
		f.wantToOvertake(busy.Number, map[string]func() error{
			"an emergency": accept(shed().emergency()),
			"a restore":    accept(named(aircon.Restore)),
			"a cancel":     func() error { _, err := f.store.CancelCommand(f.ctx, doomed.ID, canceler, f.now); return err },
			"a reply": func() error {
				_, err := f.store.RecordReceipts(store.Urgent(f.ctx), []command.Receipt{{CommandID: standing.ID, Device: 1, State: command.Succeeded}}, f.now)
				return err
			},
		})
	},

	"EmergenciesAndHeldCommandsAreListedApart": func(f *fixture) {
		ordinary, first, ended := f.send(shed(), 1), f.send(shed().emergency(), 2), f.send(shed().emergency(), 3)
		f.send(plain().emergency(), 4)
		f.cancel(ended)
		last := f.send(shed().emergency(), 5)
		f.equal("emergencies", seqsOf(f.list(store.CommandQuery{Emergencies: true, Limit: 9})...), seqsOf(last, first))
		f.equal("their second page", seqsOf(f.list(store.CommandQuery{Emergencies: true, Before: last.Seq, Limit: 9})...), seqsOf(first))

		f.ok(f.store.HoldCommands(f.ctx, []string{ordinary.ID, first.ID, last.ID}, f.now))
		f.ok(f.store.ReleaseCommands(f.ctx, []string{first.ID}, f.now))
		f.equal("held", seqsOf(f.list(store.CommandQuery{Held: true, Limit: 9})...), seqsOf(last, ordinary))
		f.equal("count of held", must(f.store.CountHeld(f.ctx))(f), 2)
	},

	"LongListOfDevicesIsReadOnlyWithItsOwnCommand": func(f *fixture) {
		var target fleet.Target
		for i := range 5000 {
			target.Devices = append(target.Devices, fmt.Sprintf("ac-%d\n", i))
		}
		sent := f.send(plain().params(`{"a": "<\n>"}`).to(target), 1, 2)
		changes, _ := f.changes(0)
		for _, record := range append(changes, f.list(store.CommandQuery{Limit: 1})...) {
			f.equal("abridged", record.Abridged(), true)
		}
		f.hear(sent, command.Succeeded, 1)
		f.wait(2 * time.Hour)
		f.expire()
		f.wantStates(sent, states{command.Succeeded: {1}, command.Expired: {2}})
		f.equal("the command", f.stored(sent).Command, sent.Command)
	},

	"ReceiptsOfManyCommandsAreAllEntered": func(f *fixture) {
		var receipts []command.Receipt
		for device := range fleet.DeviceNumber(140) {
			receipts = append(receipts, command.Receipt{CommandID: f.send(plain(), device).ID, Device: device, State: command.Succeeded})
		}
		stray := command.Receipt{CommandID: "~last", State: command.Failed}
		f.equal("strays", f.record(append(receipts, stray)...), []command.Receipt{stray})
		f.wantLive()
	},

	"LargeRemarksAreReadAndPrunedAFewAtATime": func(f *fixture) {
		devices := firstNumbers(24)
		sent := f.send(plain(), devices...)
		large := command.Remark{Reason: "why", Result: json.RawMessage(`"` + strings.Repeat("x", store.RemarkBytes/4) + `"`)}
		for _, device := range devices[1:] {
			f.record(command.Receipt{CommandID: sent.ID, Device: device, State: command.Succeeded, Remark: large})
		}
		for _, asked := range []struct {
			devices numbers
			want    []command.Remark
		}{{devices, []command.Remark{{}, large, large, large, large}}, {numbers{23, 24}, []command.Remark{large, {}}}, {}} {
			f.equal("first remarks", must(f.store.FirstRemarks(f.ctx, sent.Seq, asked.devices))(f), asked.want)
		}
		f.hear(sent, command.Succeeded, 0)
		f.ok(f.store.PruneCommands(f.ctx, f.now.Add(time.Second)))
		f.equal("remarks left", len(f.remarks(sent, devices...)), 0)
		f.equal("commands left", len(f.list(store.CommandQuery{Limit: 1})), 0)
	},
}

// wantToOvertake starts the urgent calls behind a long line of slow writes, and requires that they finish before the line does.
func (f *fixture) wantToOvertake(number fleet.DeviceNumber, urgent map[string]func() error) {
	const line = 16
	var served atomic.Int32
	var hurry atomic.Bool
	lined, finished := make(chan struct{}), make(chan []error)
	go func() {
		finished <- together(line, func(int) error {
			_, err := f.store.AmendDevice(f.ctx, number, f.now, func(*device.Device) error {
				if served.Add(1) == 2 { // the others have had the first one's time to line up
					close(lined)
				}
				if !hurry.Load() {
					time.Sleep(200 * time.Millisecond)
				}
				return nil
			})
			return err
		})
	}()
	<-lined
	names := slices.Sorted(maps.Keys(urgent))
	errs := together(len(names), func(i int) error {
		err := urgent[names[i]]()
		if served.Load() == line {
			return fmt.Errorf("%s waited for all %d routine writes", names[i], line)
		}
		return err
	})
	hurry.Store(true)
	f.ok(errors.Join(append(errs, <-finished...)...))
}

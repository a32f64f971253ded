package storetest

import (
	"errors"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

var exemptionPromises = promises{
	"ExemptDeviceGetsOnlyWhatTheRulesAllow": func(f *fixture) {
		f.exempt(f.newDevices(2)[0])
		device, home := fleet.Target{Device: new("ac-0")}, fleet.Target{HousingUnit: new("elm-12")}
		setTarget := named(aircon.SetTarget).params(`{"target_c":24}`)
		for _, r := range []request{
			shed(), shed().emergency(), shed().to(device), shed().to(home), plain(), setTarget,
			setTarget.to(fleet.Target{Feeder: new("north")}), setTarget.to(device).fromJob(),
		} {
			f.wantStates(f.send(r, 0, 1), states{command.Exempt: {0}, command.Queued: {1}})
		}
		for _, r := range []request{
			named(aircon.Restore).fromJob(), named(command.ReportState).fromJob(), named(command.Configure).fromJob(),
			setTarget.to(device), setTarget.to(home), plain().to(device),
		} {
			f.wantStates(f.send(r, 0, 1), states{command.Queued: {0, 1}})
		}
	},

	"CommandForExemptDevicesAloneIsFinishedAtOnce": func(f *fixture) {
		f.exempt(f.newDevices(1)...)
		sent := f.send(shed(), 0)
		f.hear(sent, command.Succeeded, 0)
		f.wantStates(sent, states{command.Exempt: {0}})
		f.wantLive()
	},

	"ExemptionWithdrawsQueuedAndRunningSheds": func(f *fixture) {
		devices := f.newDevices(3)
		running, other := f.send(shed().emergency(), 0, 1, 2), f.send(plain(), 0)
		f.hear(running, command.Succeeded, 1)
		f.exempt(devices[0], devices[1])
		f.wantStates(running, states{command.Canceled: {0}, command.Succeeded: {1}, command.Queued: {2}})
		f.wantRecipients(running, 2)
		f.wantRecipients(other)
		f.wantRecalls(recallOf(running, 0, 1))
	},

	"ImportedExemptionActsOnPublication": func(f *fixture) {
		device := f.newDevices(1)[0]
		device.Exempt = true
		id := f.stage(device)
		running := f.send(shed(), 0)
		f.wantRecipients(running, 0)
		f.publish(id)
		f.wantRecalls(recallOf(running, 0))
		f.wantStates(f.send(shed(), 0), states{command.Exempt: {0}})
	},

	"EndingAnExemptionBringsNoShedBack": func(f *fixture) {
		devices := f.newDevices(2)
		before := f.send(shed(), 0)
		f.exempt(devices...)
		during := f.send(shed(), 0)
		f.save(devices[0])
		f.wantRecipients(before)
		f.wantRecipients(during)
		f.wantStates(f.send(shed(), 0, 1), states{command.Queued: {0}, command.Exempt: {1}})
	},

	"NoShedSlipsPastAConcurrentExemption": func(f *fixture) {
		dev := f.newDevices(1)[0]
		dev.Exempt = true
		submission := f.submission(shed(), 0, 1)
		sheds := make([]*command.Record, 12)
		f.ok(errors.Join(together(len(sheds), func(i int) (err error) {
			if sheds[i], err = f.store.AcceptCommand(f.ctx, submission); err != nil || i > 0 {
				return err
			}
			return f.store.SaveDevices(f.ctx, 0, []device.Device{dev}, f.now)
		})...))
		for _, sent := range sheds {
			f.wantRecipients(sent, 1)
		}
	},
}

// exempt saves an exempt copy of each device.
func (f *fixture) exempt(devices ...device.Device) {
	f.Helper()
	var edited []device.Device
	for _, device := range devices {
		device.Exempt = true
		edited = append(edited, device)
	}
	f.save(edited...)
}

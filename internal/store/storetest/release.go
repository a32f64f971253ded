package storetest

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

var releasePromises = promises{
	"ExemptionTakesBackAllThatTheHomeWouldNotBeSent": func(f *fixture) {
		device := f.newDevices(1)[0]
		unwanted := []*command.Record{
			f.send(switchOff(), 0, 1), f.send(plain().lasting(time.Hour), 0, 1),
			f.send(named(aircon.SetTarget).params(`{"target_c":32}`).starting(f.now.Add(time.Hour)), 0, 1),
		}
		own := f.send(switchOff().to(fleet.Target{Device: &device.ID}), 0)
		f.exempt(device)
		for _, sent := range unwanted {
			f.wantRecipients(sent, 1)
		}
		f.wantRecipients(own, 0)
		f.wantRecalls(recallOf(unwanted[1], 0), recallOf(unwanted[2], 0))
	},

	"ExemptionEndsTheReturnFromAShedThatIsOver": func(f *fixture) {
		device := f.newDevices(1)[0]
		f.hear(f.send(shed(), 0), command.Succeeded, 0)
		f.wait(2*time.Hour + time.Minute)
		f.expire()
		f.exempt(device)
		release := f.list(store.CommandQuery{Limit: 1})[0]
		f.equal("release", release.Name+string(release.Params), `restore{"resume_within":"0s"}`)
		f.wantRecipients(release, 0)
	},

	"OptOutEndsTheReturnFromAShedThatIsOver": func(f *fixture) {
		sent := f.send(shed(), 1, 2)
		f.hear(sent, command.Succeeded, 1, 2)
		f.wait(2*time.Hour + time.Minute)
		f.expire()
		f.optOut(sent, 1)
		f.optOut(sent, 1)
		f.equal("commands", len(f.list(store.CommandQuery{Limit: 9})), 2)
		f.wantRecipients(f.list(store.CommandQuery{Limit: 1})[0], 1)
		f.wantStates(sent, states{command.Succeeded: {1, 2}})
		f.wait(30 * time.Minute)
		f.refused(f.store.OptOut(f.ctx, sent.ID, roaring.BitmapOf(2), f.now), fleet.ErrConflict)
		f.wantRecipients(f.send(shed(), 1, 2), 2)
	},

	"OptOutLeavesAnEmergencyStanding": func(f *fixture) {
		for device, start := range []time.Time{{}, f.now.Add(time.Hour)} {
			number := fleet.DeviceNumber(device)
			sent, emergency := f.send(shed(), number), f.send(shed().emergency().starting(start), number)
			f.optOut(sent, number)
			f.wantRecipients(emergency, number)
		}
		for _, sent := range f.list(store.CommandQuery{Limit: 99}) {
			f.equal("a restore was sent", sent.Name == aircon.Restore, false)
		}
	},

	"DeviceThatMovesDropsWhatWaitedForItsOldHome": func(f *fixture) {
		dev := f.newDevices(1)[0]
		dev.HousingUnit = "elm-12"
		f.save(dev)
		residents, staffs := f.send(switchOff().to(fleet.Target{HousingUnit: new("elm-12")}), 0), f.send(plain(), 0)
		forResident := f.send(switchOff().to(fleet.Target{Device: &dev.ID}), 0)
		_, err := f.store.AmendDevice(f.ctx, 0, f.now, func(d *device.Device) error {
			d.Edit(device.ProfileEdit{HousingUnit: new("oak-3")}, f.now)
			return nil
		})
		f.ok(err)
		f.wantStates(residents, states{command.Canceled: {0}})
		f.wantStates(forResident, states{command.Canceled: {0}})
		f.wantRecipients(staffs, 0)
	},

	"RestoreReachesADeviceThatHasLeftItsTarget": func(f *fixture) {
		north, south := fleet.Target{Feeder: new("north")}, fleet.Target{Feeder: new("south")}
		ended, standing := f.send(shed().to(north), 1, 2, 3), f.send(shed().to(south), 3)
		f.wantRecipients(f.send(named(aircon.Restore).to(north), 1), 1, 2)
		f.wantRecipients(ended)
		f.wantRecipients(standing, 3)
	},

	"WideRestoreIsFinishedInLaterTransactions": func(f *fixture) {
		everyone := roaring.New()
		for device := range fleet.DeviceNumber(140) {
			everyone.Add(device)
			f.send(shed(), device)
		}
		restore := f.send(named(aircon.Restore), everyone.ToArray()...)
		f.equal("devices whose sheds may seem to stand", f.stored(restore).Unswept().ToArray(), everyone.ToArray())
		later := f.send(shed(), 0)
		f.expire()
		f.wantLive(restore, later)
		f.equal("sweep", f.stored(restore).Sweep, (*command.Sweep)(nil))
	},

	"DeclinedCancelShowsOnTheOriginalAndAlerts": func(f *fixture) {
		sent := f.send(shed(), 1, 2)
		f.hear(sent, command.Succeeded, 1, 2)
		f.cancel(sent)
		cancel := f.list(store.CommandQuery{Limit: 1})[0]
		f.hear(cancel, command.Succeeded, 1)
		f.hear(cancel, command.Declined, 2)
		f.hear(cancel, command.Declined, 2)
		f.equal("devices that insist", f.stored(sent).Ledger.Insisting().ToArray(), numbers{2})
		f.equal("command", f.wantAlerts(store.AlertQuery{}, " cancel_declined 1")[0].Command, sent.ID)
	},
}

func (f *fixture) optOut(r *command.Record, home ...fleet.DeviceNumber) {
	f.Helper()
	f.ok(f.store.OptOut(f.ctx, r.ID, roaring.BitmapOf(home...), f.now))
}

package storetest

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

var devicePromises = promises{
	"NumbersStartAtZeroAndAreNeverGivenTwice": func(f *fixture) {
		firsts := make(numbers, 8)
		f.ok(errors.Join(together(len(firsts), func(i int) (err error) {
			firsts[i], err = f.store.ReserveNumbers(f.ctx, 10)
			return err
		})...))
		slices.Sort(firsts)
		f.equal("first numbers", firsts, numbers{0, 10, 20, 30, 40, 50, 60, 70})
	},

	"DeviceComesBackWhole": func(f *fixture) {
		devices := f.newDevices(3)
		devices[1] = f.withEveryField(devices[1])
		devices[2] = device.Device{Number: 2, ID: "000123", Deleted: true}
		f.save(devices...)
		f.wantDevices(0, atRevision(1, devices...))
	},

	"DeviceFeedYieldsOnlyWhatChanged": func(f *fixture) {
		f.wantDevices(0, nil)
		devices := f.newDevices(3)
		f.save(devices...)
		devices[1].Feeder = "north"
		f.save(devices[1])
		f.wantDevices(1, atRevision(2, devices[1]))
		f.wantDevices(2, nil)
		f.wantDevices(0, slices.Concat(atRevision(1, devices[0]), atRevision(2, devices[1]), atRevision(1, devices[2])))
	},

	"StaleSaveIsRefusedAndChangesNothing": func(f *fixture) {
		dev := f.newDevices(1)[0]
		f.save(dev)
		running := f.send(shed(), 0)
		edited := dev
		edited.Exempt = true
		for _, base := range []fleet.Revision{0, 2} {
			f.refused(f.store.SaveDevices(f.ctx, base, []device.Device{edited}, f.now), store.ErrStale)
		}
		f.wantDevices(0, atRevision(1, dev))
		f.wantRecipients(running, 0)
	},

	"OnlyOneOfTheSavesFromABaseWins": func(f *fixture) {
		devices := f.newDevices(8)
		errs := together(len(devices), func(i int) error { return f.store.SaveDevices(f.ctx, 0, devices[i:i+1], f.now) })
		f.equal("winners", f.winners(errs, store.ErrStale), 1)
		f.wantDevices(0, atRevision(1, devices[slices.Index(errs, nil)]))
	},

	"AmendmentsBuildOnTheNewestVersionAndNoneIsLost": func(f *fixture) {
		devices := f.newDevices(2)
		f.save(devices[0])
		running := f.send(shed(), 0)
		f.ok(errors.Join(together(8, func(int) error {
			_, err := f.store.AmendDevice(f.ctx, 0, f.now, func(d *device.Device) error {
				d.RatedKW, d.Exempt = d.RatedKW+1, true
				return nil
			})
			return err
		})...))
		devices[0].RatedKW, devices[0].Exempt = 8, true
		f.wantRecipients(running)

		refuse := func(*device.Device) error { return fleet.ErrInvalid }
		f.refused(errorOf(f.store.AmendDevice(f.ctx, 0, f.now, refuse)), fleet.ErrInvalid)
		f.refused(errorOf(f.store.AmendDevice(f.ctx, 1, f.now, refuse)), fleet.ErrNotFound)
		f.wantDevices(0, atRevision(9, devices[0]))
	},

	"ReaderBehindThePrunedChangesGetsTheWholeFleet": func(f *fixture) {
		devices := f.newDevices(4)
		var stored []device.Device
		for i, device := range devices {
			f.save(device)
			stored = append(stored, atRevision(fleet.Revision(i+1), device)...)
		}
		f.ok(f.store.PruneDeviceChanges(f.ctx, 10))
		f.wantDevices(1, stored[1:])
		f.ok(f.store.PruneDeviceChanges(f.ctx, 2))
		f.wantDevices(4, nil)
		f.wantDevices(2, stored[2:])
		f.wantDevices(1, stored)
	},

	"ErasedTraceIsGoneAndOthersStay": func(f *fixture) {
		f.ok(f.store.SavePresence(f.ctx, "a", roaring.New(), []device.TraceEvent{{Device: 0, At: f.now}, {Device: 1, At: f.now}}))
		f.ok(f.store.EraseTraces(f.ctx, roaring.BitmapOf(0, 7)))
		for device := range fleet.DeviceNumber(2) {
			f.equal("events", len(must(f.store.Trace(f.ctx, device))(f)), int(device))
		}
	},

	"ErasedRemarksAreGoneAndOthersStay": func(f *fixture) {
		everyone := firstNumbers(1500) // more remarks than one transaction removes
		wide, narrow := f.sendAndFail(everyone...), f.sendAndFail(0, 1, 1499)
		f.ok(f.store.EraseRemarks(f.ctx, roaring.BitmapOf(everyone[1:1499]...)))
		for _, sent := range []*command.Record{wide, narrow} {
			f.equal("remarks", f.remarks(sent, everyone...), map[fleet.DeviceNumber]command.Remark{0: {Reason: "no"}, 1499: {Reason: "no"}})
		}
	},

	"CommandsDoNotMakeASaveStale": func(f *fixture) {
		f.send(plain(), 0)
		f.ok(f.store.SaveDevices(f.ctx, 0, f.newDevices(1), f.now))
	},
}

// newDevices numbers some devices, and stores none.
func (f *fixture) newDevices(count int) []device.Device {
	f.Helper()
	first := must(f.store.ReserveNumbers(f.ctx, count))(f)
	devices := make([]device.Device, count)
	for i := range devices {
		number := first + fleet.DeviceNumber(i)
		devices[i] = device.Device{Number: number, ID: fmt.Sprint("ac-", number)}
	}
	return devices
}

func (f *fixture) withEveryField(d device.Device) device.Device {
	d.Profile = device.Profile{
		HousingUnit: "élm <12>", Neighborhood: `o'hare\`, Feeder: "007", TimeZone: "Asia/Kolkata", RatedKW: 0.1 + 3.5, Exempt: true,
		Tags:       []string{"NULL", `a,"b"`, "{c}"},
		Attributes: map[string]string{"model": `\u0000`, "größe": "1.50"},
	}
	d.Slot, d.ScaleUnit, d.KeyHash, d.EnrolledAt = fleet.SlotCount-1, 49, fleet.HashKey("secret"), f.now
	return d
}

func (f *fixture) save(devices ...device.Device) {
	f.Helper()
	_, base := f.deviceChanges(0)
	f.ok(f.store.SaveDevices(f.ctx, base, devices, f.now))
}

// deviceChanges returns the newest version of each device yielded, by number.
func (f *fixture) deviceChanges(after fleet.Revision) (devices []device.Device, latest fleet.Revision) {
	f.Helper()
	newest := make(map[fleet.DeviceNumber]device.Device)
	latest, err := f.store.DeviceChanges(f.ctx, after, func(batch []device.Device) {
		for _, device := range batch {
			if device.Revision >= newest[device.Number].Revision {
				newest[device.Number] = device
			}
		}
	})
	f.ok(err)
	for _, number := range slices.Sorted(maps.Keys(newest)) {
		devices = append(devices, newest[number])
	}
	return devices, latest
}

func (f *fixture) wantDevices(after fleet.Revision, want []device.Device) {
	f.Helper()
	got, latest := f.deviceChanges(after)
	f.equal("devices", got, want)
	for _, device := range want {
		after = max(after, device.Revision)
	}
	f.equal("device revision", latest, after)
}

func atRevision(revision fleet.Revision, devices ...device.Device) []device.Device {
	devices = slices.Clone(devices)
	for i := range devices {
		devices[i].Revision = revision
	}
	return devices
}

package storetest

import (
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

// largeImport takes more than one transaction in every store.
const largeImport = 2001

var importPromises = promises{
	"ImportIsInvisibleUntilPublished": func(f *fixture) {
		devices := f.newDevices(3)
		f.save(devices[0])
		imported := []device.Device{f.withEveryField(devices[0]), devices[2]}
		id := f.stage(imported...)
		f.wantDevices(0, atRevision(1, devices[0]))
		f.publish(id)
		f.wantDevices(0, atRevision(2, imported...))
		f.wantDevices(1, atRevision(2, imported...))
	},

	"CommandsGoOnBetweenTheStepsOfAnImport": func(f *fixture) {
		var progress []int
		id, err := f.store.StageImport(f.ctx, f.newDevices(largeImport), f.now, func(staged int) {
			progress = append(progress, staged)
			f.send(plain(), 0)
		})
		f.ok(err)
		if len(progress) < 2 || !slices.IsSorted(progress) || slices.Max(progress) != largeImport {
			f.Fatalf("progress is %v, want several steps up to %d", progress, largeImport)
		}
		f.publish(id)
		devices, _ := f.deviceChanges(0)
		f.equal("devices", len(devices), largeImport)
	},

	"StalePublishIsRefusedAndCanBeRetried": func(f *fixture) {
		devices := f.newDevices(2)
		id := f.stage(devices[1])
		f.save(devices[0])
		f.refused(f.store.PublishImport(f.ctx, 0, id, f.now), store.ErrStale)
		f.wantDevices(0, atRevision(1, devices[0]))
		f.publish(id)
		f.wantDevices(1, atRevision(2, devices[1]))
	},

	"LastToBePublishedOrSavedHolds": func(f *fixture) {
		dev := f.newDevices(1)[0]
		on := func(feeder string) device.Device { dev.Feeder = feeder; return dev }
		first, second := f.stage(on("first")), f.stage(on("second"))
		f.save(on("saved"))
		f.publish(second)
		f.wantDevices(0, atRevision(2, on("second")))
		f.publish(first)
		f.stage(on("unpublished"))
		f.wantDevices(0, atRevision(3, on("first")))
		f.save(on("saved again"))
		f.wantDevices(0, atRevision(4, on("saved again")))
	},

	"DiscardRemovesOnlyOldUnpublishedImports": func(f *fixture) {
		devices := f.newDevices(3)
		f.publish(f.stage(devices[0]))
		abandoned := f.stage(devices[0], devices[1])
		f.wait(time.Nanosecond)
		recent := f.stage(devices[2])
		f.ok(f.store.DiscardImports(f.ctx, f.now))
		f.refused(f.store.PublishImport(f.ctx, 1, abandoned, f.now), fleet.ErrConflict)
		f.publish(recent)
		f.wantDevices(0, slices.Concat(atRevision(1, devices[0]), atRevision(2, devices[2])))
	},

	"ImportDiscardedHalfwayFails": func(f *fixture) {
		_, err := f.store.StageImport(f.ctx, f.newDevices(largeImport), f.now, func(int) {
			f.ok(f.store.DiscardImports(f.ctx, f.now.Add(time.Hour)))
		})
		f.refused(err, fleet.ErrConflict)
		f.wantDevices(0, nil)
	},

	"ImportIsPublishedOnlyOnce": func(f *fixture) {
		id := f.stage(f.newDevices(1)...)
		f.publish(id)
		f.refused(f.store.PublishImport(f.ctx, 1, id, f.now), fleet.ErrConflict)
	},
}

func (f *fixture) stage(devices ...device.Device) store.ImportID {
	f.Helper()
	return must(f.store.StageImport(f.ctx, devices, f.now, func(int) {}))(f)
}

func (f *fixture) publish(id store.ImportID) {
	f.Helper()
	_, base := f.deviceChanges(0)
	f.ok(f.store.PublishImport(f.ctx, base, id, f.now))
}

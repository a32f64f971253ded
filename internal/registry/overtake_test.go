package registry

import (
	"context"
	"testing"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// A stallingFeed halts after the second batch of a read, as if the rest took long, until it is released.
type stallingFeed struct {
	deviceFeed
	stalled, released chan struct{}
}

func (s stallingFeed) DeviceChanges(ctx context.Context, after fleet.Revision, yield func([]device.Device)) (fleet.Revision, error) {
	batches := 0
	return s.deviceFeed.DeviceChanges(ctx, after, func(batch []device.Device) {
		yield(batch)
		if batches++; batches == 2 {
			close(s.stalled)
			<-s.released
		}
	})
}

func TestRevocationsOvertakeTheLoadingOfAnImport(t *testing.T) {
	f := newFixture(t)
	devices := homes(2*maxInPlace+1, "f1")
	early, late, imported := devices[0], devices[1], devices[2:]
	early.KeyHash, late.KeyHash = fleet.HashKey("key"), fleet.HashKey("key")
	f.save(early, late)
	f.sync()
	observed := make(chan string, 10)
	f.OnChange(func(d *device.Device) { observed <- d.ID })

	early.SetKey(fleet.KeyHash{})
	f.save(early)
	f.save(imported...)
	feed := stallingFeed{f.store, make(chan struct{}), make(chan struct{})}
	f.feed = feed
	synced := make(chan error)
	go func() {
		_, err := f.Sync(t.Context())
		synced <- err
	}()
	<-feed.stalled
	late.SetKey(fleet.KeyHash{})
	f.save(late)

	testbed.Eventually(t, "both revocations to be observed", func() bool { return len(observed) == 2 })
	revoked := func() bool { return f.Find(early.ID).Revoked() && f.At(late.Number).Revoked() }
	if !revoked() || f.onFeeder("f1") != 2 {
		t.Errorf("during the load, revoked is %v and the feeder has %d devices, want true and 2", revoked(), f.onFeeder("f1"))
	}
	close(feed.released)
	must(t, <-synced)
	if !revoked() {
		t.Error("the load undid a revocation")
	}
	f.sync()
	if !revoked() || f.onFeeder("f1") != len(devices) || len(f.ahead) > 0 {
		t.Errorf("revoked is %v, the feeder has %d devices, and %d versions are still ahead", revoked(), f.onFeeder("f1"), len(f.ahead))
	}
}

package broker

import (
	"cmp"
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

const (
	// flagInterval is the least time between two writes of the counts.
	flagInterval = 250 * time.Millisecond

	// A fault of firmware is in every reading. Traced each time, it would push out all else.
	retraceAfter = time.Hour
	maxTraced    = 1 << 20
)

// flags counts the messages that were not wholly understood, until the counts are saved.
type flags struct {
	mu      sync.Mutex
	unsaved map[fleet.DeviceNumber]reading.FlagCount
	news    background.Wakeup

	seed        maphash.Seed
	traced      map[uint64]bool // by device and cause
	tracedSince time.Time
}

func newFlags() *flags {
	return &flags{unsaved: make(map[fleet.DeviceNumber]reading.FlagCount), news: background.NewWakeup(), seed: maphash.MakeSeed()}
}

func (f *flags) count(device fleet.DeviceNumber) {
	f.add(reading.FlagCount{Device: device, Count: 1, LastAt: time.Now().UTC().Truncate(time.Millisecond)})
}

func (f *flags) add(counts ...reading.FlagCount) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, more := range counts {
		f.unsaved[more.Device] = f.unsaved[more.Device].Plus(more)
	}
	f.news.Wake()
}

func (f *flags) take() []reading.FlagCount {
	f.mu.Lock()
	counts := slices.Collect(maps.Values(f.unsaved))
	clear(f.unsaved)
	f.mu.Unlock()
	slices.SortFunc(counts, func(a, b reading.FlagCount) int { return cmp.Compare(a.Device, b.Device) })
	return counts
}

// isNews reports whether the device's trace has lately had nothing like why, whatever its digits.
func (f *flags) isNews(device fleet.DeviceNumber, why string) bool {
	key := uint64(device) ^ maphash.String(f.seed, strings.Join(strings.FieldsFunc(why, unicode.IsDigit), ""))
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.tracedSince) >= retraceAfter || len(f.traced) >= maxTraced {
		f.traced, f.tracedSince = make(map[uint64]bool), time.Now()
	}
	known := f.traced[key]
	f.traced[key] = true
	return !known
}

// parseReadings returns what it understands of a message, and why it left out the rest. It shows staff both
// what it left out and what it could not use.
func (b *Broker) parseReadings(dev *device.Device, payload []byte) ([]reading.Reading, error) {
	arrived := time.Now()
	done := b.parsers.enter(payload)
	readings, flagged, err := reading.Parse(payload, dev, arrived, b.config.Retention)
	done()
	for _, why := range flagged {
		if b.flags.isNews(dev.Number, why) {
			b.traces.add(dev.Number, device.TraceFlagged, why)
		}
	}
	if err != nil {
		b.reportUnreadable(dev.Number, err.Error())
	} else if flagged != nil {
		b.flags.count(dev.Number)
	}
	return readings, err
}

// saveFlags writes the counts until ctx ends, and once more then.
func (b *Broker) saveFlags(ctx context.Context) {
	save := func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
		defer cancel()
		var failed error
		for batch := range slices.Chunk(b.flags.take(), maxUnsavedEvents) {
			if failed == nil {
				failed = b.config.Store.AddFlags(ctx, batch)
			}
			if failed != nil {
				b.flags.add(batch...)
			}
		}
	}
	defer save()
	for b.flags.news.Wait(ctx); ctx.Err() == nil; b.flags.news.Wait(ctx) {
		save()
		time.Sleep(flagInterval)
	}
}

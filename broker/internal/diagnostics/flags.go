package diagnostics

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
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

const (
	// flagInterval is the least time between two writes of the counts.
	flagInterval = 250 * time.Millisecond

	// A fault of firmware is in every reading. Traced each time, it would push out all else.
	retraceAfter = time.Hour
	maxTraced    = 1 << 20
)

// Flags counts the messages that were not wholly understood, until the counts are saved.
type Flags struct {
	mu      sync.Mutex
	unsaved map[fleet.DeviceNumber]reading.FlagCount
	wakeup  background.Wakeup

	seed        maphash.Seed
	traced      map[uint64]bool // by device and cause
	tracedSince time.Time
}

func NewFlags() *Flags {
	return &Flags{unsaved: make(map[fleet.DeviceNumber]reading.FlagCount), wakeup: background.NewWakeup(), seed: maphash.MakeSeed()}
}

func (f *Flags) Count(device fleet.DeviceNumber) {
	f.add(reading.FlagCount{Device: device, Count: 1, LastAt: time.Now().UTC().Truncate(time.Millisecond)})
}

func (f *Flags) add(counts ...reading.FlagCount) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, more := range counts {
		f.unsaved[more.Device] = f.unsaved[more.Device].Plus(more)
	}
	f.wakeup.Wake()
}

func (f *Flags) take() []reading.FlagCount {
	f.mu.Lock()
	counts := slices.Collect(maps.Values(f.unsaved))
	clear(f.unsaved)
	f.mu.Unlock()
	slices.SortFunc(counts, func(a, b reading.FlagCount) int { return cmp.Compare(a.Device, b.Device) })
	return counts
}

// IsNew reports whether the device's trace has lately had nothing like why, whatever its digits.
func (f *Flags) IsNew(device fleet.DeviceNumber, why string) bool {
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

// Save writes the counts until ctx ends, and once more then.
func (f *Flags) Save(ctx context.Context, write func(context.Context, []reading.FlagCount) error) {
	save := func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
		defer cancel()
		var failed error
		for batch := range slices.Chunk(f.take(), maxUnsavedEvents) {
			if failed == nil {
				failed = write(ctx, batch)
			}
			if failed != nil {
				f.add(batch...)
			}
		}
	}
	defer save()
	for f.wakeup.Wait(ctx); ctx.Err() == nil; f.wakeup.Wait(ctx) {
		save()
		time.Sleep(flagInterval)
	}
}

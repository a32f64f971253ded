package broker

import (
	"context"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

const (
	// presenceInterval is the least time between two writes of presence.
	presenceInterval = 100 * time.Millisecond

	// maxUnsavedEvents bounds the trace events in memory. Past it, new ones are dropped:
	// a trace is an aid, and must not slow the devices that it describes.
	maxUnsavedEvents = 100_000

	// eventsPerWrite bounds a write, which takes each device's whole trace, to about 32 MiB.
	eventsPerWrite = 4096

	maxTraceDetail = 400
)

// traces collects events until they are saved. Its saver also wakes for each change of presence.
type traces struct {
	mu      sync.Mutex
	unsaved []device.TraceEvent
	news    background.Wakeup
}

func (t *traces) add(dev fleet.DeviceNumber, kind device.TraceKind, detail string) {
	event := device.TraceEvent{Device: dev, At: time.Now().UTC(), Kind: kind, Detail: fleet.Printable(detail, maxTraceDetail)}
	t.mu.Lock()
	if len(t.unsaved) < maxUnsavedEvents {
		t.unsaved = append(t.unsaved, event)
	}
	t.mu.Unlock()
	t.news.Wake()
}

func (t *traces) take() []device.TraceEvent {
	t.mu.Lock()
	defer t.mu.Unlock()
	events := t.unsaved
	t.unsaved = nil
	return events
}

// savePresence writes who is online, and the traces, until ctx ends and once more then.
// Its first write clears what an earlier process of this node left. That waits for the
// node's first slots, since until then its name may be another's.
func (b *Broker) savePresence(ctx context.Context) {
	for changed := b.config.Slots.Changed(); b.config.Slots.Holdings().Count() == 0; changed = b.config.Slots.Changed() {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
	save := func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
		defer cancel()
		for events, more := b.traces.take(), true; more; more = len(events) > 0 {
			count := min(len(events), eventsPerWrite)
			if err := b.config.Store.SavePresence(ctx, b.config.Node, b.roster.numbers(), events[:count]); err != nil {
				b.traces.news.Wake() // the events are gone, but the next try has all of presence
				return
			}
			events = events[count:]
		}
	}
	defer save() // the end may come during a save, which has then missed the last to leave
	for ctx.Err() == nil {
		save()
		time.Sleep(presenceInterval)
		b.traces.news.Wait(ctx)
	}
}

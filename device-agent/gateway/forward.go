package gateway

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/device-agent/internal/uplink"
)

const (
	// askAgainAfter is how often the server is asked about the devices that it refused.
	askAgainAfter = 30 * time.Second

	// keepStrays is how long the buffer holds the messages of a device that the
	// gateway may not act for, in case that is a mistake that someone mends.
	keepStrays = 7 * 24 * time.Hour
)

// windows bounds each lane's unacknowledged messages. Together they are under the
// server's cap, so replies pass while it cannot store readings.
var windows = map[string]int{uplink.Replies: 4096, uplink.Telemetry: 128}

// connect runs one connection, and returns how long it lasted and why it ended.
func (g *gateway) connect(ctx context.Context, route *uplink.Route) (time.Duration, error) {
	g.clock.Doubt()
	s, err := route.Connect(ctx, g.config.ID, g.config.Key, uplink.Inbox{Time: g.clock.Observe, Command: g.receive})
	if err != nil {
		return 0, err
	}
	defer s.Close()
	g.session.Store(s)
	defer g.session.Store(nil)
	refused, err := s.Subscribe(ctx, slices.Collect(maps.Keys(g.devices))...)
	if err != nil {
		return 0, err
	}
	slices.Sort(refused)
	for id, d := range g.devices {
		_, found := slices.BinarySearch(refused, id)
		d.refused.Store(found)
	}
	if len(refused) > 0 {
		g.log.Warn("the server refused devices; assign them to this gateway", "count", len(refused), "first", refused[0])
		go awaitAssignment(s, refused)
	}
	since := time.Now()
	if g.config.OnConnect != nil {
		g.config.OnConnect()
	}
	err = (&forwarder{gateway: g, session: s, sent: map[string]uint64{}, open: map[string]int{}}).run(ctx)
	return time.Since(since), err
}

// awaitAssignment ends the session once the server allows any of the devices, so
// that the next sends what this one passed over.
func awaitAssignment(s *uplink.Session, refused []string) {
	for uplink.Sleep(s.Life, askAgainAfter) {
		if still, err := s.Subscribe(s.Life, refused...); err != nil || len(still) < len(refused) {
			s.End(cmp.Or(err, uplink.ErrAgain))
		}
	}
}

// A forwarder empties the buffer into one session, replies first.
type forwarder struct {
	*gateway
	session  *uplink.Session
	sent     map[string]uint64 // by lane, the last record dealt with
	open     map[string]int    // by lane, how many are in flight
	inFlight []flight          // oldest first
}

type flight struct {
	uplink.Receipt
	record
}

func (f *forwarder) run(ctx context.Context) error {
	for {
		for _, lane := range lanes {
			if err := f.send(lane); err != nil {
				return err
			}
		}
		var oldestDone <-chan struct{}
		if len(f.inFlight) > 0 {
			oldestDone = f.inFlight[0].Done()
		}
		select {
		case <-f.buffer.news:
		case <-oldestDone:
			if err := f.land(); err != nil {
				return cmp.Or(context.Cause(f.session.Life), err)
			}
		case <-f.session.Life.Done():
			return context.Cause(f.session.Life)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// send fills a lane's window. It passes over devices that the server refused, whose
// messages the server would drop.
func (f *forwarder) send(lane string) error {
	var due, stale []record
	err := f.buffer.scan(lane, f.sent[lane], func(r record) bool {
		if f.open[lane]+len(due) == windows[lane] {
			return false
		}
		f.sent[lane] = r.number
		if d := f.devices[r.Device]; d != nil && !d.refused.Load() {
			due = append(due, r)
		} else if f.clock.Now().Sub(r.At) > keepStrays {
			stale = append(stale, r)
		}
		return true
	})
	if err != nil {
		return err
	}
	for _, r := range due {
		f.inFlight = append(f.inFlight, flight{f.session.Publish(r.Device, lane, r.Payload), r})
		f.open[lane]++
	}
	if len(stale) == 0 {
		return nil
	}
	f.log.Warn("dropped old messages of devices that this gateway does not act for", "count", len(stale), "first", stale[0].Device)
	return f.buffer.remove(stale)
}

// land removes from the buffer, in one write, all that the server has acknowledged.
func (f *forwarder) land() error {
	var stored []record
	for len(f.inFlight) > 0 && isDone(f.inFlight[0]) {
		oldest := f.inFlight[0]
		if err := oldest.Error(); err != nil {
			return cmp.Or(f.buffer.remove(stored), err)
		}
		stored, f.inFlight = append(stored, oldest.record), f.inFlight[1:]
		f.open[oldest.lane]--
	}
	return f.buffer.remove(stored)
}

func isDone(r uplink.Receipt) bool {
	select {
	case <-r.Done():
		return true
	default:
		return false
	}
}

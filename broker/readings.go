package broker

import (
	"context"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/broker/internal/lane"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

type pendingReadings struct {
	readings []fleet.Reading
	message  *message
}

// readingLanes has a lane for each scale unit, so that one unit's failure stops only its own readings.
type readingLanes struct {
	start func(*lane.Lane[pendingReadings])

	mu     sync.Mutex
	byUnit map[fleet.ScaleUnit]*lane.Lane[pendingReadings]
}

func (c *conn) takeReadings(m *message, payload []byte) {
	b := c.broker
	readings, err := fleet.ParseReadings(payload, c.device.Number, time.Now(), b.config.Retention)
	if err != nil {
		c.reportUnreadable(err) // an array's other readings are still stored
	}
	if len(readings) == 0 {
		m.settle()
		return
	}
	b.readingLane(c.device.ScaleUnit).Add(pendingReadings{readings, m})
}

func (b *Broker) readingLane(unit fleet.ScaleUnit) *lane.Lane[pendingReadings] {
	lanes := &b.readings
	lanes.mu.Lock()
	defer lanes.mu.Unlock()
	if l, ok := lanes.byUnit[unit]; ok {
		return l
	}
	l := lane.New(lane.Config[pendingReadings]{
		Limit:     maxQueuedInOneLane,
		Commit:    func(ctx context.Context, batch []pendingReadings) error { return b.commitReadings(ctx, unit, batch) },
		Abandoned: func(p pendingReadings) bool { return p.message.from.hasEnded() },
		Failed: func(err error) {
			b.config.Log.Error("cannot store readings; they go unacknowledged until it works", "scale_unit", unit, "error", err)
		},
	})
	lanes.byUnit[unit] = l
	lanes.start(l)
	return l
}

func (b *Broker) commitReadings(ctx context.Context, unit fleet.ScaleUnit, batch []pendingReadings) error {
	readings := make([]fleet.Reading, 0, len(batch))
	for _, pending := range batch {
		readings = append(readings, pending.readings...)
	}
	if err := b.config.Readings.AppendReadings(ctx, unit, readings); err != nil {
		return err
	}
	b.metrics.readings.Add(float64(len(readings)))
	for _, pending := range batch {
		pending.message.settle()
	}
	return nil
}

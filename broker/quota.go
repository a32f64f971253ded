package broker

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// What a device may send, by all ways in together. Its credit is a backlog of 100,000 readings or 12.5 MiB.
const (
	readingsPerSecond = 1000
	bytesPerSecond    = 128 << 10
	quotaCredit       = 100 * time.Second

	// freeReplyBytes is the size up to which a reply costs nothing, so that a slowed device can answer an emergency.
	freeReplyBytes = 1 << 10

	// maxDebt is how far past its credit an MQTT client is still read from. Up to there it is slowed by late
	// acknowledgments, which hold no memory, and let its replies, its pings and a gateway's other devices pass.
	maxDebt = 2 * time.Minute

	alertSlowed alert.Kind       = "slowed"
	traceSlowed device.TraceKind = "slowed"

	retellAfter = time.Minute
)

// countReadings is no less than the readings in a payload, and needs no parsing: each object counts.
func countReadings(payload []byte) int {
	return min(bytes.Count(payload, []byte("{")), len(payload)/len("{},")+1)
}

// costOf is how long a device's quota takes to pay for a message.
func costOf(payload []byte, readings int) time.Duration {
	if readings == 0 && len(payload) <= freeReplyBytes {
		return 0
	}
	return max(time.Duration(readings)*time.Second/readingsPerSecond, time.Duration(len(payload))*time.Second/bytesPerSecond)
}

// quotas paces each device by the generic cell rate algorithm, which needs only one time for each.
type quotas struct {
	start time.Time

	mu       sync.Mutex
	paidUpAt []time.Duration // since start, by device number
	told     map[fleet.DeviceNumber]bool
	toldFrom time.Time
}

// charge returns how far past its credit a device was, and adds a cost unless that is over most.
func (q *quotas) charge(device fleet.DeviceNumber, cost, most time.Duration) (debt time.Duration) {
	now := time.Since(q.start)
	q.mu.Lock()
	defer q.mu.Unlock()
	if short := int(device) + 1 - len(q.paidUpAt); short > 0 {
		q.paidUpAt = append(q.paidUpAt, make([]time.Duration, short)...)
	}
	paidUpAt := max(q.paidUpAt[device], now)
	if debt = max(0, paidUpAt-now-quotaCredit); debt <= most {
		q.paidUpAt[device] = paidUpAt + cost
	}
	return debt
}

// dueAt returns when to acknowledge a message of a device in debt. It is at most its own cost after the connection's
// last, or a client that gives up and reconnects would only ever add to its debt, and never be acknowledged.
func dueAt(now, last time.Time, cost, debt time.Duration) time.Time {
	return now.Add(min(debt, max(0, last.Sub(now))+cost))
}

// isNews reports whether staff have not been told of a device lately.
func (q *quotas) isNews(device fleet.DeviceNumber) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if time.Since(q.toldFrom) > retellAfter {
		q.told, q.toldFrom = make(map[fleet.DeviceNumber]bool), time.Now()
	}
	told := q.told[device]
	q.told[device] = true
	return !told
}

// spend charges a device once its debt is down to most, and returns that debt. It
// fails at once if the wait would outlast ctx, and then returns how long the wait is.
func (b *Broker) spend(ctx func() context.Context, device *device.Device, cost, most time.Duration) (time.Duration, error) {
	for {
		debt := b.quotas.charge(device.Number, cost, most)
		if debt > 0 {
			b.noteSlowed(device, fmt.Sprintf("%d readings or %d KiB", readingsPerSecond, bytesPerSecond>>10))
		}
		wait := debt - most
		if wait <= 0 {
			return debt, nil
		}
		if deadline, ok := ctx().Deadline(); ok && time.Until(deadline) < wait {
			return wait, context.DeadlineExceeded
		}
		select {
		case <-time.After(wait):
		case <-ctx().Done():
			return wait, ctx().Err()
		}
	}
}

// noteSlowed shows staff that a device sends over some amount a second.
func (b *Broker) noteSlowed(device *device.Device, amount string) {
	b.metrics.slowed.Inc()
	if b.quotas.isNews(device.Number) {
		detail := "it sends over " + amount + " a second, and is being slowed; nothing is dropped"
		b.traces.add(device.Number, traceSlowed, detail)
		b.alerts.raise(alert.Alert{Kind: alertSlowed, Device: device.ID}.Incident(time.Now(), "%s", detail))
	}
}

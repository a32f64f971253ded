package broker

import (
	"context"
	"fmt"
	"time"

	"github.com/kingfleet/kingfleet/broker/internal/ratelimit"
	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

const (
	alertSlowed alert.Kind       = "slowed"
	traceSlowed device.TraceKind = "slowed"
)

// spend charges a device once its debt is down to most, and returns that debt. It
// fails at once if the wait would outlast ctx, and then returns how long the wait is.
func (b *Broker) spend(ctx func() context.Context, device *device.Device, cost, most time.Duration) (time.Duration, error) {
	for {
		debt := b.quotas.Charge(device.Number, cost, most)
		if debt > 0 {
			b.noteSlowed(device, fmt.Sprintf("%d readings or %d KiB", ratelimit.ReadingsPerSecond, ratelimit.BytesPerSecond>>10))
		}
		wait := debt - most
		if wait <= 0 {
			return debt, nil
		}
		if deadline, ok := ctx().Deadline(); ok && time.Until(deadline) < wait {
			return wait, context.DeadlineExceeded
		}
		if !background.Sleep(ctx(), wait, nil) {
			return wait, ctx().Err()
		}
	}
}

// noteSlowed shows staff that a device sends over some amount a second.
func (b *Broker) noteSlowed(device *device.Device, amount string) {
	b.metrics.slowed.Inc()
	if b.quotas.ShouldTell(device.Number) {
		detail := "it sends over " + amount + " a second, and is being slowed; nothing is dropped"
		b.traces.Add(device.Number, traceSlowed, detail)
		b.alerts.Raise(alert.Alert{Kind: alertSlowed, Device: device.ID}.Incident(time.Now(), "%s", detail))
	}
}

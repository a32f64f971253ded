package broker

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
)

const (
	maxWaitingAlerts = 16

	// alertInterval keeps a fleet that misbehaves all at once from occupying the store with alerts.
	alertInterval = time.Second
)

// alerts are incidents on their way to the store. Each is also in a trace or the log, so a burst may lose some.
type alerts chan alert.Alert

func (a alerts) raise(incident alert.Alert) {
	select {
	case a <- incident:
	default:
	}
}

// saveAlerts runs until ctx ends.
func (b *Broker) saveAlerts(ctx context.Context) {
	for range background.Rounds(ctx, alertInterval) {
		select {
		case incident := <-b.alerts:
			if err := b.config.Store.RaiseAlert(ctx, incident); err != nil && ctx.Err() == nil {
				b.config.Log.Error("cannot raise an alert", "message", incident.Message, "error", err)
			}
		case <-ctx.Done():
		}
	}
}

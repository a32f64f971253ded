package diagnostics

import (
	"context"
	"log/slog"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
)

const (
	maxWaitingAlerts = 16

	// alertInterval keeps a fleet that misbehaves all at once from occupying the store with alerts.
	alertInterval = time.Second
)

// Alerts are incidents on their way to the store. Each is also in a trace or the log, so a burst may lose some.
type Alerts chan alert.Alert

func NewAlerts() Alerts { return make(Alerts, maxWaitingAlerts) }

func (a Alerts) Raise(incident alert.Alert) {
	select {
	case a <- incident:
	default:
	}
}

// Save runs until ctx ends.
func (a Alerts) Save(ctx context.Context, write func(context.Context, alert.Alert) error, log *slog.Logger) {
	for range background.Rounds(ctx, alertInterval) {
		select {
		case incident := <-a:
			if err := write(ctx, incident); err != nil && ctx.Err() == nil {
				log.Error("cannot raise an alert", "message", incident.Message, "error", err)
			}
		case <-ctx.Done():
		}
	}
}

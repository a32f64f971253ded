package cluster

import (
	"context"
	"log/slog"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/store"
)

// alarmInterval is within alert.Window, so that a lasting fault is one alert.
const alarmInterval = time.Minute

// An Alarm tells of a lasting fault, in the log and by an alert. It is for one goroutine.
type Alarm struct {
	alert              alert.Alert
	store              *store.Store
	log                *slog.Logger
	loggedAt, raisedAt time.Time
}

func NewAlarm(store *store.Store, log *slog.Logger, kind alert.Kind, about string) *Alarm {
	return &Alarm{alert: alert.Alert{Kind: kind, About: about}, store: store, log: log}
}

// Raise may be called whenever the fault is seen. What it cannot store, the next call tries again.
func (a *Alarm) Raise(ctx context.Context, format string, args ...any) {
	now := time.Now()
	incident := a.alert.Incident(now, format, args...)
	if now.Sub(a.loggedAt) >= alarmInterval {
		a.loggedAt = now
		a.log.Warn(incident.Message)
	}
	if now.Sub(a.raisedAt) >= alarmInterval && a.store.RaiseAlert(ctx, incident) == nil {
		a.raisedAt = now
	}
}

// Package alerttx raises alerts inside the transaction that gives cause for them.
package alerttx

import (
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/kingfleet/kingfleet/internal/fleet/alert"
)

// A Tx is the part of a transaction that raises alerts.
type Tx interface {
	// LatestAlerts returns, for each of these subjects, the newest alert of each of these kinds, and perhaps of others.
	LatestAlerts(subjects []string, kinds []alert.Kind) ([]alert.Alert, error)
	SaveAlerts(alerts []alert.Alert) error
}

type subject struct {
	name string
	kind alert.Kind
}

// Raise adds each incident to the latest alert on its subject, or begins a new one.
func Raise(tx Tx, incidents []alert.Alert) error {
	if len(incidents) == 0 {
		return nil
	}
	subjects := make([]string, len(incidents))
	kinds := make(map[alert.Kind]bool)
	for i, incident := range incidents {
		subjects[i], kinds[incident.Kind] = incident.Subject(), true
	}
	stored, err := tx.LatestAlerts(subjects, slices.Collect(maps.Keys(kinds)))
	if err != nil {
		return err
	}
	latest := map[subject]alert.Alert{}
	for _, alert := range stored {
		latest[subject{alert.Subject(), alert.Kind}] = alert
	}

	changed := map[string]alert.Alert{}
	for _, incident := range incidents {
		about := subject{incident.Subject(), incident.Kind}
		alert, known := latest[about]
		if !known || !alert.Absorb(incident) {
			alert = incident
			alert.ID = uuid.Must(uuid.NewV7()).String()
		}
		latest[about], changed[alert.ID] = alert, alert
	}
	return tx.SaveAlerts(slices.Collect(maps.Values(changed)))
}

package jobtx

import (
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

type subject struct {
	job  string
	kind fleet.AlertKind
}

// raise adds each incident to the latest alert on its subject, or begins a new one.
func raise(tx Tx, incidents []fleet.Alert) error {
	if len(incidents) == 0 {
		return nil
	}
	jobs := make([]string, len(incidents))
	for i, incident := range incidents {
		jobs[i] = incident.JobID
	}
	stored, err := tx.LatestAlerts(jobs)
	if err != nil {
		return err
	}
	latest := map[subject]fleet.Alert{}
	for _, alert := range stored {
		latest[subject{alert.JobID, alert.Kind}] = alert
	}

	changed := map[string]fleet.Alert{}
	for _, incident := range incidents {
		about := subject{incident.JobID, incident.Kind}
		alert, known := latest[about]
		if !known || !alert.Absorb(incident) {
			alert = incident
			alert.ID = uuid.Must(uuid.NewV7()).String()
		}
		latest[about], changed[alert.ID] = alert, alert
	}
	return tx.SaveAlerts(slices.Collect(maps.Values(changed)))
}

package store

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

var (
	// Alerts has each alert's subject in the column job.
	Alerts = table.Declare(&Tables, table.Layout{
		Name: "alerts", Noun: "alerts", Key: []string{"id"}, Expiry: "last_ns", Indexes: []table.Index{latestAlerts, alertsToPost},
	}, func(a *alert.Alert) table.Columns {
		postAt, pending := a.PostAt()
		if !pending {
			postAt = time.Time{}
		}
		return table.Columns{"id": &a.ID, "job": a.Subject(), "kind": &a.Kind, "last_ns": &a.LastAt, "post_ns": postAt}
	})
	latestAlerts = table.Index{Name: "latest_alerts", Columns: []string{"job", "kind"}, Unique: true}
	alertsToPost = table.Index{Name: "alerts_to_post", Columns: []string{"post_ns"}}
)

// RaiseAlert enters an incident that belongs to no job.
func (s *Store) RaiseAlert(ctx context.Context, incident alert.Alert) error {
	return s.Write(ctx, func(tx Tx) error { return tx.Raise(incident) })
}

// Raise adds each incident to the latest alert on its subject, or begins a new one.
func (tx Tx) Raise(incidents ...alert.Alert) error {
	about := func(a alert.Alert) [2]string { return [2]string{a.Subject(), string(a.Kind)} }
	keys := make([]table.Key, len(incidents))
	for i, incident := range incidents {
		keys[i] = table.Key{incident.Subject(), incident.Kind}
	}
	stored, err := Alerts.Lookup(tx, latestAlerts, keys)
	if err != nil {
		return err
	}
	latest := make(map[[2]string]alert.Alert)
	for _, a := range stored {
		latest[about(a)] = a
	}
	changed := make([]alert.Alert, len(incidents))
	for i, incident := range incidents {
		a, known := latest[about(incident)]
		if !known || !a.Absorb(incident) {
			a = incident
			a.ID = uuid.Must(uuid.NewV7()).String()
		}
		latest[about(incident)], changed[i] = a, a
	}
	return tx.Apply(Alerts.Put(changed...))
}

// An AlertQuery selects one page of alerts, newest first.
type AlertQuery struct {
	JobID  string // empty for all jobs
	Before string // an alert's id; empty starts at the newest
	Limit  int
}

func (s *Store) ListAlerts(ctx context.Context, query AlertQuery) ([]alert.Alert, error) {
	q := table.Query{Backward: true, After: table.Cursor(query.Before), Limit: query.Limit}
	if query.JobID != "" {
		q.Where = []table.Condition{table.Is("job", query.JobID)}
	}
	return Alerts.Select(s.Reader(ctx), q)
}

// AlertsToPost returns those whose PostAt has come, longest due first.
func (s *Store) AlertsToPost(ctx context.Context, now time.Time, limit int) ([]alert.Alert, error) {
	return Alerts.Select(s.Reader(ctx), table.Query{Index: alertsToPost, Where: []table.Condition{table.AtMost("post_ns", now)}, Limit: limit})
}

// SavePosting changes nothing else of the alert, which may have grown meanwhile.
func (s *Store) SavePosting(ctx context.Context, lease fleet.Lease, id string, posting alert.Posting) error {
	return s.writeFenced(ctx, &lease, func(tx Tx) error {
		_, err := Alerts.Update(tx, table.Key{id}, nil, func(a *alert.Alert) error {
			a.Posting = posting
			return nil
		})
		return err
	})
}

// PruneAlerts forgets the alerts whose last incident came before a time.
func (s *Store) PruneAlerts(ctx context.Context, before time.Time) error {
	return s.Purge(ctx, Alerts.Expired(before, table.Until(func(a *alert.Alert) bool { return !a.FirstAt.Before(before) })))
}

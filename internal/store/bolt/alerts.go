package bolt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/store"
)

var (
	alertsBucket       = []byte("alerts")         // id: alert
	latestAlertsBucket = []byte("latest_alerts")  // subject, 0, kind: id
	alertsToPostBucket = []byte("alerts_to_post") // time, id: id
)

func postKey(alert alert.Alert) (key []byte, pending bool) {
	at, pending := alert.PostAt()
	return slices.Concat(timeKey(at), []byte(alert.ID)), pending
}

func (tx *commandTx) alert(id []byte) (alert alert.Alert, err error) {
	_, err = getJSON(tx.Bucket(alertsBucket), id, &alert)
	return alert, err
}

func (tx *commandTx) putAlert(alert alert.Alert) error {
	id, toPost := []byte(alert.ID), tx.Bucket(alertsToPostBucket)
	old, err := tx.alert(id)
	oldKey, _ := postKey(old)
	err = errors.Join(err, toPost.Delete(oldKey), putJSON(tx.Bucket(alertsBucket), id, alert))
	if key, pending := postKey(alert); pending {
		err = errors.Join(err, toPost.Put(key, id))
	}
	return err
}

func (tx *commandTx) LatestAlerts(subjects []string, _ []alert.Kind) (alerts []alert.Alert, err error) {
	for _, subject := range subjects {
		for _, id := range ascending(tx.Bucket(latestAlertsBucket), pairKey(subject, "")) {
			alert, err := tx.alert(id)
			if err != nil {
				return nil, err
			}
			alerts = append(alerts, alert)
		}
	}
	return alerts, nil
}

func (tx *commandTx) SaveAlerts(alerts []alert.Alert) (err error) {
	for _, alert := range alerts {
		err = errors.Join(err, tx.putAlert(alert), tx.Bucket(latestAlertsBucket).Put(pairKey(alert.Subject(), string(alert.Kind)), []byte(alert.ID)))
	}
	return err
}

func (s *Store) ListAlerts(ctx context.Context, q store.AlertQuery) ([]alert.Alert, error) {
	return read(s, func(tx *commandTx) (page []alert.Alert, err error) {
		for alert, err := range newestFirst[alert.Alert](tx.Bucket(alertsBucket), q.Before) {
			if err != nil || len(page) == q.Limit || ctx.Err() != nil {
				return page, cmp.Or(err, ctx.Err())
			}
			if q.JobID == "" || alert.JobID == q.JobID {
				page = append(page, alert)
			}
		}
		return page, nil
	})
}

func (s *Store) AlertsToPost(_ context.Context, now time.Time, limit int) ([]alert.Alert, error) {
	return read(s, func(tx *commandTx) (due []alert.Alert, err error) {
		for key, id := range ascending(tx.Bucket(alertsToPostBucket), nil) {
			if len(due) == limit || bytes.Compare(key[:8], timeKey(now)) > 0 {
				break
			}
			alert, err := tx.alert(id)
			if err != nil {
				return nil, err
			}
			due = append(due, alert)
		}
		return due, nil
	})
}

func (s *Store) SavePosting(ctx context.Context, lease fleet.Lease, id string, posting alert.Posting) error {
	return s.write(ctx, func(tx *commandTx) error {
		if err := tx.CheckLeases([]fleet.Lease{lease}); err != nil {
			return err
		}
		alert, err := tx.alert([]byte(id))
		if err != nil || alert.ID == "" {
			return err
		}
		alert.Posting = posting
		return tx.putAlert(alert)
	})
}

func (s *Store) PruneAlerts(ctx context.Context, before time.Time) error {
	return pruneValues(ctx, s, alertsBucket,
		func(alert alert.Alert) (expired, last bool) {
			return alert.LastAt.Before(before), !alert.FirstAt.Before(before)
		},
		func(tx *commandTx, alert alert.Alert) error {
			key, _ := postKey(alert)
			err := errors.Join(tx.Bucket(alertsBucket).Delete([]byte(alert.ID)), tx.Bucket(alertsToPostBucket).Delete(key))
			if latest, subject := tx.Bucket(latestAlertsBucket), pairKey(alert.Subject(), string(alert.Kind)); string(latest.Get(subject)) == alert.ID {
				err = errors.Join(err, latest.Delete(subject))
			}
			return err
		})
}

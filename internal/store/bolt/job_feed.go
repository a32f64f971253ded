package bolt

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

var (
	runRequestsBucket = []byte("run_requests") // id: request

	jobSwitchKey = []byte("job_switch") // in metaBucket
)

type storedSwitch struct {
	job.JobSwitch
	Revision fleet.Revision `json:"revision"`
}

func (tx *commandTx) nextJobRevision() (fleet.Revision, error) {
	tx.hasNews = true
	revision, err := tx.Bucket(jobsBucket).NextSequence()
	return fleet.Revision(revision), err
}

func (tx *commandTx) jobSwitch() (stored storedSwitch, err error) {
	_, err = getJSON(tx.Bucket(metaBucket), jobSwitchKey, &stored)
	return stored, err
}

func (s *Store) JobSwitch(context.Context) (job.JobSwitch, error) {
	stored, err := read(s, (*commandTx).jobSwitch)
	return stored.JobSwitch, err
}

func (s *Store) TurnJobSwitch(ctx context.Context, paused bool, by access.Actor, now time.Time) (job.JobSwitch, error) {
	var stored storedSwitch
	err := s.write(ctx, func(tx *commandTx) (err error) {
		if stored, err = tx.jobSwitch(); err != nil {
			return err
		}
		stored.JobSwitch = stored.Turn(paused, by, now)
		if stored.Revision, err = tx.nextJobRevision(); err != nil {
			return err
		}
		return putJSON(tx.Bucket(metaBucket), jobSwitchKey, stored)
	})
	return stored.JobSwitch, err
}

func (s *Store) RequestRun(ctx context.Context, request job.RunRequest) error {
	return s.write(ctx, func(tx *commandTx) error {
		switch _, err := tx.storedJob(request.JobID); {
		case errors.Is(err, fleet.ErrNotFound) && request.Cancel != "":
			return nil
		case err != nil:
			return err
		}
		b := tx.Bucket(runRequestsBucket)
		if b.Stats().KeyN >= job.MaxRunRequests {
			return job.TooManyRunRequests()
		}
		if _, err := tx.nextJobRevision(); err != nil {
			return err
		}
		return putJSON(b, []byte(request.ID), request)
	})
}

func (s *Store) JobChanges(_ context.Context, after fleet.Revision) (*store.JobNews, error) {
	return read(s, func(tx *commandTx) (*store.JobNews, error) {
		latest := fleet.Revision(tx.Bucket(jobsBucket).Sequence())
		if latest == after {
			return nil, nil
		}
		stored, err := tx.jobSwitch()
		if err != nil {
			return nil, err
		}
		news := &store.JobNews{Revision: latest, Switch: stored.JobSwitch}
		c := tx.Bucket(jobChangesBucket).Cursor()
		for key, id := c.Seek(key64(after + 1)); key != nil; key, id = c.Next() {
			var job job.Job
			if _, err := getJSON(tx.Bucket(jobsBucket), id, &job); err != nil {
				return nil, err
			}
			news.Jobs = append(news.Jobs, job)
		}
		news.Requests, err = decodeAll[job.RunRequest](tx.Bucket(runRequestsBucket), nil)
		return news, err
	})
}

func (s *Store) JobProgress(_ context.Context, ids []string) (map[string]store.JobProgress, error) {
	return read(s, func(tx *commandTx) (map[string]store.JobProgress, error) {
		all := make(map[string]store.JobProgress, len(ids))
		for _, id := range ids {
			head, _ := tx.jobHead(id)
			progress := store.JobProgress{Through: head.Through}
			for _, runID := range ascending(tx.Bucket(openRunsBucket), pairKey(id, "")) {
				run, _, err := tx.linkedRun(string(runID))
				if err != nil {
					return nil, err
				}
				progress.Open = append(progress.Open, run.Run)
			}
			all[id] = progress
		}
		return all, nil
	})
}

// decodeAll returns the JSON values whose keys begin with prefix.
func decodeAll[T any](b *bbolt.Bucket, prefix []byte) (values []T, err error) {
	for _, encoded := range ascending(b, prefix) {
		var value T
		if err := json.Unmarshal(encoded, &value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

package bolt

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *Store) Run(_ context.Context, id string) (fleet.Run, error) {
	return read(s, func(tx *commandTx) (fleet.Run, error) {
		run, found, err := tx.linkedRun(id)
		if err != nil || found {
			return run.Run, err
		}
		var request fleet.RunRequest
		found, err = getJSON(tx.Bucket(runRequestsBucket), []byte(id), &request)
		if err != nil || !found || request.Cancel != "" {
			return fleet.Run{}, cmp.Or(err, fleet.NoSuchRun(id))
		}
		return request.Run(), nil
	})
}

func (s *Store) ListRuns(ctx context.Context, q store.RunQuery) ([]fleet.Run, error) {
	return read(s, func(tx *commandTx) (page []fleet.Run, err error) {
		runs := newestFirst[linkedRun](tx.Bucket(runsBucket), q.Before)
		if q.Status.Open() {
			runs = tx.openRuns(q.JobID, q.Before)
		} else if q.JobID != "" {
			runs = tx.runsOf(q.JobID, q.Before)
		}
		for run, err := range runs {
			if err != nil || len(page) == q.Limit || ctx.Err() != nil {
				return page, cmp.Or(err, ctx.Err())
			}
			if run.Status == q.Status || q.Status == "" && run.Status != fleet.RunQueued {
				page = append(page, run.Run)
			}
		}
		return page, nil
	})
}

// runsOf follows a job's links, from the run before the one given, until they reach one that was pruned.
func (tx *commandTx) runsOf(job, before string) iter.Seq2[linkedRun, error] {
	return func(yield func(linkedRun, error) bool) {
		head, _ := tx.jobHead(job)
		for id := cmp.Or(before, head.lastRun); ; {
			run, found, err := tx.linkedRun(id)
			if err != nil {
				yield(run, err)
				return
			}
			if !found || run.JobID != job || id != before && !yield(run, nil) {
				return
			}
			id = run.Previous
		}
	}
}

// openRuns yields those of one job, or of all, newest first, without a walk through the ended ones.
func (tx *commandTx) openRuns(job, before string) iter.Seq2[linkedRun, error] {
	var ids []string
	for _, id := range ascending(tx.Bucket(openRunsBucket), []byte(job)) {
		if before == "" || string(id) < before {
			ids = append(ids, string(id))
		}
	}
	slices.Sort(ids)
	return func(yield func(linkedRun, error) bool) {
		for _, id := range slices.Backward(ids) {
			if run, _, err := tx.linkedRun(id); !yield(run, err) {
				return
			}
		}
	}
}

// newestFirst yields the JSON values whose keys are below before, or all if that is empty.
func newestFirst[T any](b *bbolt.Bucket, before string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		c := b.Cursor()
		first := c.Prev
		if key, _ := c.Seek([]byte(before)); key == nil || before == "" {
			first = c.Last
		}
		for key, encoded := first(); key != nil; key, encoded = c.Prev() {
			var value T
			if err := json.Unmarshal(encoded, &value); !yield(value, err) {
				return
			}
		}
	}
}

// PruneRuns stops at the first run that ended too late. The few that began after
// it and ended sooner go with it, at a later call.
func (s *Store) PruneRuns(ctx context.Context, before time.Time) error {
	return pruneValues(ctx, s, runsBucket,
		func(run fleet.Run) (expired, last bool) {
			early := run.FinishedAt.Before(before) // as an open run is, whose FinishedAt is zero
			return early && !run.Status.Open(), !early
		},
		func(tx *commandTx, run fleet.Run) error { return tx.Bucket(runsBucket).Delete([]byte(run.ID)) })
}

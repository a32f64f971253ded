package bolt

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	searchBytes   = 4 << 20 // in one transaction
	searchTimeout = 10 * time.Second
)

func (b *Backend) ListRuns(ctx context.Context, q store.RunQuery) ([]job.Run, error) {
	if q.Status != "" && !q.Status.Open() && (q.JobID == "" || q.Status != job.RunSucceeded) {
		return b.searchRuns(ctx, q)
	}
	return read(ctx, b, func(tx *transaction) (page []job.Run, err error) {
		runs := tx.allRuns(q.Before)
		if q.Status.Open() {
			runs = tx.openRuns(q.JobID, q.Before)
		} else if q.JobID != "" {
			runs = tx.runsOf(q.JobID, q.Before)
		}
		for run, err := range runs {
			if err != nil || len(page) == q.Limit || ctx.Err() != nil {
				return page, cmp.Or(err, ctx.Err())
			}
			if run.Status == q.Status || q.Status == "" {
				page = append(page, run.Run)
			}
		}
		return page, nil
	})
}

// searchRuns looks through the history for a status that may be rare. It decodes only the runs
// whose text may match, and reads in parts, as a long read would keep the file from growing.
func (b *Backend) searchRuns(ctx context.Context, q store.RunQuery) (page []job.Run, err error) {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	status, jobID := []byte(`"status":"`+q.Status+`"`), []byte(q.JobID)
	for more := true; more && err == nil; {
		if err := ctx.Err(); err != nil {
			return nil, fmt.Errorf("searching the runs; keep fewer, with --run-retention: %w", err)
		}
		more, err = read(ctx, b, func(tx *transaction) (bool, error) {
			room := searchBytes
			for id, encoded := range below(tx.Bucket(runsBucket), q.Before) {
				var run job.Run
				if bytes.Contains(encoded, status) && bytes.Contains(encoded, jobID) {
					if err := json.Unmarshal(encoded, &run); err != nil {
						return false, err
					}
				}
				if run.Status == q.Status && cmp.Or(q.JobID, run.JobID) == run.JobID {
					page = append(page, run)
				}
				if room -= len(encoded); room <= 0 || len(page) >= q.Limit {
					q.Before = string(id)
					return len(page) < q.Limit, nil
				}
			}
			return false, nil
		})
	}
	return page, err
}

// runsOf follows a job's links, from the run before the one given, until they reach one that was pruned.
func (tx *transaction) runsOf(job, before string) iter.Seq2[linkedRun, error] {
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
func (tx *transaction) openRuns(job, before string) iter.Seq2[linkedRun, error] {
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

func (tx *transaction) allRuns(before string) iter.Seq2[linkedRun, error] {
	return func(yield func(linkedRun, error) bool) {
		for _, encoded := range below(tx.Bucket(runsBucket), before) {
			var run linkedRun
			if err := json.Unmarshal(encoded, &run); !yield(run, err) {
				return
			}
		}
	}
}

// below yields, newest first, the entries whose keys are below before, or all if that is empty.
func below(b *bbolt.Bucket, before string) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		c := b.Cursor()
		for key, value := seekBefore(c, []byte(cmp.Or(before, "\xff"))); key != nil && yield(key, value); {
			key, value = c.Prev()
		}
	}
}

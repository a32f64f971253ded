package bolt

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/jobtx"
)

// Runs are keyed by their ids, which rise, and each links to the one before it
// in its job. An index by job would cost a page for each run of a batch.
var (
	runsBucket     = []byte("runs")      // id: linkedRun
	openRunsBucket = []byte("open_runs") // job id, 0, id: id
	jobHeadsBucket = []byte("job_heads") // job id: revision, through in Unix seconds, last run's id
)

type linkedRun struct {
	job.Run
	Previous string `json:"previous,omitempty"`
}

type jobHead struct {
	jobtx.Head
	lastRun string
}

// A stepsTx takes a batch of steps. It reads and writes each thing once.
type stepsTx struct {
	*commandTx
	heads    map[string]jobHead // by job
	moved    map[string]bool    // the jobs whose heads are yet to be written
	previous map[string]string  // the link of each run that was already stored
	exempt   *roaring.Bitmap
}

func (s *Store) TakeSteps(ctx context.Context, seen fleet.Revision, steps []store.Step, now time.Time) (taken map[string][]job.Run, err error) {
	err = s.write(store.ToStep(ctx, steps), func(raw *commandTx) error {
		tx := &stepsTx{
			commandTx: raw,
			heads:     make(map[string]jobHead, len(steps)), moved: make(map[string]bool, len(steps)), previous: map[string]string{},
		}
		if taken, err = jobtx.TakeSteps(tx, seen, steps, now); err != nil {
			return err
		}
		for job := range tx.moved {
			if err := tx.putJobHead(job, tx.heads[job]); err != nil {
				return err
			}
		}
		return nil
	})
	return taken, err
}

func (tx *commandTx) jobHead(job string) (head jobHead, found bool) {
	value := tx.Bucket(jobHeadsBucket).Get([]byte(job))
	if value == nil {
		return head, false
	}
	head.Revision = fleet.Revision(binary.BigEndian.Uint64(value))
	head.Through = time.Unix(int64(binary.BigEndian.Uint64(value[8:])), 0).UTC()
	head.lastRun = string(value[16:])
	return head, true
}

func (tx *commandTx) putJobHead(job string, head jobHead) error {
	return tx.Bucket(jobHeadsBucket).Put([]byte(job), slices.Concat(key64(head.Revision), key64(uint64(head.Through.Unix())), []byte(head.lastRun)))
}

func (tx *commandTx) linkedRun(id string) (run linkedRun, found bool, err error) {
	found, err = getJSON(tx.Bucket(runsBucket), []byte(id), &run)
	return run, found, err
}

// Exempt can keep its answer, since no step changes who is exempt.
func (tx *stepsTx) Exempt() (_ *roaring.Bitmap, err error) {
	if tx.exempt == nil {
		tx.exempt, err = tx.commandTx.Exempt()
	}
	return tx.exempt, err
}

func (tx *stepsTx) Heads(jobs []string) (map[string]jobtx.Head, error) {
	stored, err := tx.jobSwitch()
	heads := make(map[string]jobtx.Head, len(jobs))
	for _, job := range jobs {
		if head, found := tx.jobHead(job); found {
			tx.heads[job] = head
			heads[job] = jobtx.Head{Revision: max(head.Revision, stored.Revision), Through: head.Through}
		}
	}
	return heads, err
}

func (tx *stepsTx) SaveThrough(through map[string]time.Time) error {
	for job, t := range through {
		head := tx.heads[job]
		head.Through = t
		tx.heads[job], tx.moved[job] = head, true
	}
	return nil
}

func (tx *stepsTx) StoredRuns(ids []string) (map[string]job.Run, error) {
	runs := map[string]job.Run{}
	for _, id := range ids {
		if tx.Bucket(runsBucket).Get([]byte(id)) == nil { // as most are new
			continue
		}
		run, _, err := tx.linkedRun(id)
		if err != nil {
			return nil, err
		}
		runs[id], tx.previous[id] = run.Run, run.Previous
	}
	return runs, nil
}

func (tx *stepsTx) SaveRuns(runs []job.Run) (err error) {
	all, open := tx.Bucket(runsBucket), tx.Bucket(openRunsBucket)
	all.FillPercent = 0.9 // nearly all are appended
	for _, run := range runs {
		previous, known := tx.previous[run.ID]
		if !known {
			head := tx.heads[run.JobID]
			previous, head.lastRun = head.lastRun, run.ID
			tx.heads[run.JobID], tx.moved[run.JobID] = head, true
		}
		if run.Status.Open() {
			err = open.Put(pairKey(run.JobID, run.ID), []byte(run.ID))
		} else if known {
			err = open.Delete(pairKey(run.JobID, run.ID))
		}
		if err := errors.Join(err, putJSON(all, []byte(run.ID), &linkedRun{run, previous})); err != nil {
			return err
		}
	}
	return nil
}

func (tx *stepsTx) DeleteRequests(ids []string) (deleted int, err error) {
	b := tx.Bucket(runRequestsBucket)
	for _, id := range ids {
		if b.Get([]byte(id)) != nil {
			deleted++
		}
		if err := b.Delete([]byte(id)); err != nil {
			return 0, err
		}
	}
	return deleted, nil
}

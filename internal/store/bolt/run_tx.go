package bolt

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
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
	fleet.Run
	Previous string `json:"previous,omitempty"`
}

type jobHead struct {
	jobtx.Head
	lastRun string
}

var _ jobtx.Tx = (*commandTx)(nil)

func (s *Store) TakeSteps(ctx context.Context, seen fleet.Revision, steps []store.Step, now time.Time) (taken map[string][]fleet.Run, err error) {
	err = s.write(ctx, func(tx *commandTx) error {
		taken, err = jobtx.TakeSteps(tx, seen, steps, now)
		return err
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

func (tx *commandTx) Heads(jobs []string) (map[string]jobtx.Head, error) {
	stored, err := tx.jobSwitch()
	heads := make(map[string]jobtx.Head, len(jobs))
	for _, job := range jobs {
		if head, found := tx.jobHead(job); found {
			heads[job] = jobtx.Head{Revision: max(head.Revision, stored.Revision), Through: head.Through}
		}
	}
	return heads, err
}

func (tx *commandTx) SaveThrough(through map[string]time.Time) error {
	for job, t := range through {
		head, _ := tx.jobHead(job)
		head.Through = t
		if err := tx.putJobHead(job, head); err != nil {
			return err
		}
	}
	return nil
}

func (tx *commandTx) StoredRuns(ids []string) (map[string]fleet.Run, error) {
	runs := map[string]fleet.Run{}
	for _, id := range ids {
		run, found, err := tx.linkedRun(id)
		if err != nil {
			return nil, err
		}
		if found {
			runs[id] = run.Run
		}
	}
	return runs, nil
}

func (tx *commandTx) SaveRuns(runs []fleet.Run) error {
	all, open := tx.Bucket(runsBucket), tx.Bucket(openRunsBucket)
	all.FillPercent = 0.9 // nearly all are appended
	for _, run := range runs {
		linked, known, err := tx.linkedRun(run.ID)
		if err != nil {
			return err
		}
		if linked.Run = run; !known {
			head, _ := tx.jobHead(run.JobID)
			linked.Previous, head.lastRun = head.lastRun, run.ID
			if err := tx.putJobHead(run.JobID, head); err != nil {
				return err
			}
		}
		if run.Status.Open() {
			err = open.Put(pairKey(run.JobID, run.ID), []byte(run.ID))
		} else if known {
			err = open.Delete(pairKey(run.JobID, run.ID))
		}
		if err := errors.Join(err, putJSON(all, []byte(run.ID), linked)); err != nil {
			return err
		}
	}
	return nil
}

func (tx *commandTx) DeleteRequests(ids []string) (deleted int, err error) {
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

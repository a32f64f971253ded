package bolt

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

// Runs are keyed by their ids, which rise, and each links to the one before it
// in its job. An index by job would cost a page for each run of a batch.
var (
	jobsBucket     = []byte(store.Jobs.Name) // its sequence counts revisions
	runsBucket     = []byte(store.Runs.Name) // id: linkedRun
	openRunsBucket = []byte("open_runs")     // job id, 0, id: id
	jobHeadsBucket = []byte("job_heads")     // job id: revision, through in Unix seconds, last run's id

	jobSwitchKey = []byte("job_switch") // in metaBucket
)

func openRunKey(job, run string) []byte { return []byte(job + "\x00" + run) }

type storedSwitch struct {
	job.Switch
	Revision fleet.Revision `json:"revision"`
}

func (tx *transaction) JobFeed() (store.JobFeed, error) {
	var stored storedSwitch
	_, err := getJSON(tx.Bucket(metaBucket), jobSwitchKey, &stored)
	return store.JobFeed{Revision: fleet.Revision(tx.Bucket(jobsBucket).Sequence()), Switch: stored.Switch, SwitchRevision: stored.Revision}, err
}

func (tx *transaction) SaveJobFeed(feed store.JobFeed) error {
	if err := tx.Bucket(jobsBucket).SetSequence(uint64(feed.Revision)); err != nil || feed.SwitchRevision == 0 {
		return err
	}
	return putJSON(tx.Bucket(metaBucket), jobSwitchKey, storedSwitch{feed.Switch, feed.SwitchRevision})
}

type jobHead struct {
	store.JobHead
	lastRun string
}

type linkedRun struct {
	job.Run
	Previous string `json:"previous,omitempty"`
}

func (tx *transaction) jobHead(job string) (head jobHead, found bool) {
	value := tx.Bucket(jobHeadsBucket).Get([]byte(job))
	if value == nil {
		return head, false
	}
	head.Revision = fleet.Revision(binary.BigEndian.Uint64(value))
	head.Through = time.Unix(int64(binary.BigEndian.Uint64(value[8:])), 0).UTC()
	head.lastRun = string(value[16:])
	return head, true
}

func (tx *transaction) putJobHead(job string, head jobHead) error {
	return tx.Bucket(jobHeadsBucket).Put([]byte(job), slices.Concat(key64(head.Revision), key64(uint64(head.Through.Unix())), []byte(head.lastRun)))
}

func (tx *transaction) linkedRun(id string) (run linkedRun, found bool, err error) {
	found, err = getJSON(tx.Bucket(runsBucket), []byte(id), &run)
	return run, found, err
}

func (tx *transaction) NoteEdit(id string, revision fleet.Revision) error {
	head, _ := tx.jobHead(id)
	head.Revision = revision
	return tx.putJobHead(id, head)
}

func (tx *transaction) JobHeads(ids []string) (map[string]store.JobHead, error) {
	feed, err := tx.JobFeed()
	heads := make(map[string]store.JobHead, len(ids))
	for _, id := range ids {
		if head, found := tx.jobHead(id); found {
			heads[id] = store.JobHead{Revision: max(head.Revision, feed.SwitchRevision), Through: head.Through}
		}
	}
	return heads, err
}

func (tx *transaction) FillProgress(jobs []store.StoredJob) error {
	for i := range jobs {
		head, _ := tx.jobHead(jobs[i].ID)
		last, found, err := tx.linkedRun(head.lastRun)
		if err != nil {
			return err
		}
		if jobs[i].Through = head.Through; found {
			jobs[i].LastRun = &last.Run
		}
	}
	return nil
}

func (b *Backend) JobProgress(ctx context.Context, ids []string) (map[string]store.JobProgress, error) {
	return read(ctx, b, func(tx *transaction) (map[string]store.JobProgress, error) {
		all := make(map[string]store.JobProgress, len(ids))
		for _, id := range ids {
			head, _ := tx.jobHead(id)
			progress := store.JobProgress{Through: head.Through}
			for _, runID := range ascending(tx.Bucket(openRunsBucket), openRunKey(id, "")) {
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

// SaveProgress writes each head once.
func (tx *transaction) SaveProgress(through map[string]time.Time, runs []job.Run) (err error) {
	moved := make(map[string]*jobHead, len(runs))
	headOf := func(job string) *jobHead {
		if moved[job] == nil {
			head, _ := tx.jobHead(job)
			moved[job] = &head
		}
		return moved[job]
	}
	for job, t := range through {
		headOf(job).Through = t
	}
	all, open := tx.Bucket(runsBucket), tx.Bucket(openRunsBucket)
	all.FillPercent = 0.9 // nearly all are appended
	for _, run := range runs {
		var link struct{ Previous string }
		known, err := getJSON(all, []byte(run.ID), &link)
		if !known {
			head := headOf(run.JobID)
			link.Previous, head.lastRun = head.lastRun, run.ID
		}
		if run.Status.Open() {
			err = errors.Join(err, open.Put(openRunKey(run.JobID, run.ID), []byte(run.ID)))
		} else if known {
			err = errors.Join(err, open.Delete(openRunKey(run.JobID, run.ID)))
		}
		if err := errors.Join(err, putJSON(all, []byte(run.ID), &linkedRun{run, link.Previous})); err != nil {
			return err
		}
	}
	for job, head := range moved {
		err = errors.Join(err, tx.putJobHead(job, *head))
	}
	return err
}

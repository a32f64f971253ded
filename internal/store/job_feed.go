package store

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

// RunRequests has each request until its job's owner takes it.
var RunRequests = table.Declare(&Tables, table.Layout{Name: "run_requests", Noun: "run requests", Key: []string{"id"}},
	func(r *job.RunRequest) table.Columns { return table.Columns{"id": &r.ID} })

// A JobFeed counts the changes to jobs, requests and the switch, so that owners can follow them.
type JobFeed struct {
	Revision       fleet.Revision
	Switch         job.Switch
	SwitchRevision fleet.Revision // when it was last turned
}

// JobNews is what has changed since a revision. A job that changes again while
// the news is read may be left for the next.
type JobNews struct {
	Revision fleet.Revision
	Switch   job.Switch
	Jobs     []job.Job        // deleted ones too
	Requests []job.RunRequest // all that wait, however old, in order of id
}

// JobProgress is where an owner takes up a job.
type JobProgress struct {
	Through time.Time
	Open    []job.Run // in order of id
}

func (tx Tx) nextJobRevision() (fleet.Revision, error) {
	feed, err := tx.JobFeed()
	if err != nil {
		return 0, err
	}
	tx.Announce()
	feed.Revision++
	return feed.Revision, tx.SaveJobFeed(feed)
}

// JobChanges returns nil, cheaply, if nothing has changed after the revision. It is urgent, as a job may send an emergency.
func (s *Store) JobChanges(ctx context.Context, after fleet.Revision) (*JobNews, error) {
	return read(Urgent(ctx), s, func(r Reader) (*JobNews, error) {
		feed, err := r.JobFeed()
		if err != nil || feed.Revision == after {
			return nil, err
		}
		jobs, err := Jobs.Select(r, table.Query{Index: jobsByRevision, After: table.Key{after}, Where: []table.Condition{table.AtMost("revision", feed.Revision)}})
		if err != nil {
			return nil, err
		}
		requests, err := RunRequests.Select(r, table.Query{})
		return &JobNews{Revision: feed.Revision, Switch: feed.Switch, Jobs: jobs, Requests: requests}, err
	})
}

func (s *Store) JobSwitch(ctx context.Context) (job.Switch, error) {
	feed, err := read(Urgent(ctx), s, Reader.JobFeed)
	return feed.Switch, err
}

func (s *Store) TurnJobSwitch(ctx context.Context, paused bool, by access.Actor, now time.Time) (job.Switch, error) {
	return write(ctx, s, func(tx Tx) (job.Switch, error) {
		feed, err := tx.JobFeed()
		if err != nil {
			return feed.Switch, err
		}
		tx.Announce()
		turned := feed.Switch.Turn(paused, by, now)
		return turned, tx.SaveJobFeed(JobFeed{Revision: feed.Revision + 1, Switch: turned, SwitchRevision: feed.Revision + 1})
	})
}

// RequestRun keeps a request until the job's owner takes it. A deleted job gets
// none: a run is refused, and a cancel is dropped, as the deletion cancels every run.
func (s *Store) RequestRun(ctx context.Context, request job.RunRequest) error {
	return s.Write(ctx, func(tx Tx) error {
		switch _, err := liveJob(tx, request.JobID); {
		case errors.Is(err, fleet.ErrNotFound) && request.Cancel != "":
			return nil
		case err != nil:
			return err
		}
		if waiting, err := RunRequests.Select(tx, table.Query{Bare: true}); err != nil || len(waiting) >= job.MaxRunRequests {
			return cmp.Or(err, job.TooManyRunRequests())
		}
		if _, err := tx.nextJobRevision(); err != nil {
			return err
		}
		return tx.Apply(RunRequests.Put(request))
	})
}

package control

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

type holdStore interface {
	store.Holds
	store.CommandHistory
	store.Events
	store.JobFeed
	JobSwitch(ctx context.Context) (job.JobSwitch, error)
	TurnJobSwitch(ctx context.Context, paused bool, by access.Actor, now time.Time) (job.JobSwitch, error)
	RequestRun(ctx context.Context, request job.RunRequest) error
}

// A Hold is what a restored server keeps back, since it may have been canceled after the backup.
type Hold struct {
	Commands int
	Events   []event.Event
	Jobs     bool
}

// Empty reports whether nothing is kept back.
func (h Hold) Empty() bool { return h.Commands == 0 && len(h.Events) == 0 && !h.Jobs }

// BeginHold makes a store that came from a backup safe to serve from. No node may
// be serving from it yet. If it fails partway, it can be done again.
func BeginHold(ctx context.Context, s holdStore, now time.Time) (Hold, error) {
	if err := s.SkipSeqs(ctx, command.SeqAfterRestore(now)); err != nil {
		return Hold{}, err
	}
	live, _, err := s.LiveCommands(ctx)
	if err != nil {
		return Hold{}, err
	}
	var ids []string
	for _, record := range live {
		if record.NeedsHold(now) {
			ids = append(ids, record.ID)
		}
	}
	if err := inBatches(ctx, ids, s.HoldCommands); err != nil {
		return Hold{}, err
	}
	if err := setEventsOnHold(ctx, s, true); err != nil {
		return Hold{}, err
	}
	if err := holdJobs(ctx, s, now); err != nil {
		return Hold{}, err
	}
	return readHold(ctx, s)
}

// Hold returns what is kept back.
func (c *Control) Hold(ctx context.Context) (Hold, error) { return readHold(ctx, c.store) }

// ReleaseHold lets all that is kept back go on, and returns what that was.
func (c *Control) ReleaseHold(ctx context.Context, by access.Actor) (Hold, error) {
	hold, err := c.Hold(ctx)
	if err != nil {
		return hold, err
	}
	var ids []string
	for record, err := range store.EachCommand(ctx, c.store, store.CommandQuery{Held: true}) {
		if err != nil {
			return hold, err
		}
		if err := c.checkSetter(&record.Command, record.Ledger.Audience(), by, "releasing a hold with"); err != nil {
			return hold, err
		}
		ids = append(ids, record.ID)
	}
	slices.Reverse(ids) // so that devices get them in the order of sending
	if err := inBatches(ctx, ids, c.store.ReleaseCommands); err != nil {
		return hold, err
	}
	if err := setEventsOnHold(ctx, c.store, false); err != nil {
		return hold, err
	}
	if hold.Jobs {
		_, err = c.store.TurnJobSwitch(ctx, false, by, time.Now())
	}
	return hold, err
}

// Release lets one command go on. Doing so twice changes nothing.
func (c *Control) Release(ctx context.Context, id string, by access.Actor) (*command.Record, error) {
	if err := c.checkHandler(ctx, id, by, "releasing an emergency"); err != nil {
		return nil, err
	}
	if err := c.checkResumer(ctx, id, by, "releasing"); err != nil {
		return nil, err
	}
	if err := c.store.ReleaseCommands(ctx, []string{id}, time.Now()); err != nil {
		return nil, err
	}
	return c.store.Command(ctx, id)
}

func readHold(ctx context.Context, s holdStore) (hold Hold, err error) {
	if hold.Commands, err = s.CountHeld(ctx); err != nil {
		return hold, err
	}
	open, err := s.ListEvents(ctx, store.EventQuery{Open: true})
	if err != nil {
		return hold, err
	}
	hold.Events = slices.DeleteFunc(open, func(e event.Event) bool { return !e.OnHold || e.Over(time.Now()) })
	all, err := s.JobSwitch(ctx)
	hold.Jobs = all.Paused && all.By == command.Restorer
	return hold, err
}

func inBatches(ctx context.Context, ids []string, change func(context.Context, []string, time.Time) error) error {
	for batch := range slices.Chunk(ids, store.HoldBatch) {
		if err := change(ctx, batch, time.Now()); err != nil {
			return err
		}
	}
	return nil
}

func setEventsOnHold(ctx context.Context, s holdStore, onHold bool) error {
	for {
		open, err := s.ListEvents(ctx, store.EventQuery{Open: true})
		i := slices.IndexFunc(open, func(e event.Event) bool { return e.OnHold != onHold && !e.Over(time.Now()) })
		if i < 0 {
			return err
		}
		open[i].OnHold = onHold
		if _, err := s.ChangeEvent(ctx, store.EventChange{Event: open[i]}, time.Now()); err != nil && !errors.Is(err, store.ErrStale) {
			return err
		}
	}
}

// holdJobs pauses the schedules, and cancels the runs that people had asked for,
// which a pause lets through and which may have taken place after the backup.
func holdJobs(ctx context.Context, s holdStore, now time.Time) error {
	news, err := s.JobChanges(ctx, 0)
	if news == nil || err != nil {
		return err
	}
	var jobs []string
	for _, job := range news.Jobs {
		if !job.Deleted {
			jobs = append(jobs, job.ID)
		}
	}
	if len(jobs) == 0 {
		return nil
	}
	progress, err := s.JobProgress(ctx, jobs)
	if err != nil {
		return err
	}
	var runs []job.Run
	for _, job := range progress {
		runs = append(runs, job.Open...)
	}
	for _, request := range news.Requests {
		if request.Cancel == "" {
			runs = append(runs, request.Run())
		}
	}
	for _, run := range runs {
		if run.Status == job.RunQueued && !run.Scheduled() {
			request := newRunRequest(run.JobID, command.Restorer)
			request.Cancel = run.ID
			if err := s.RequestRun(ctx, request); err != nil {
				return err
			}
		}
	}
	_, err = s.TurnJobSwitch(ctx, true, command.Restorer, now)
	return err
}

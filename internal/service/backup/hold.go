package backup

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/service/jobs"
	"github.com/kingfleet/kingfleet/internal/store"
)

// A Hold is what a restored server keeps back, since it may have been canceled after the backup.
type Hold struct {
	Commands int
	Events   []event.Event
	Jobs     bool
	// Configurations are given by name.
	Configurations []string
}

// Empty reports whether nothing is kept back.
func (h Hold) Empty() bool {
	return h.Commands == 0 && len(h.Events) == 0 && !h.Jobs && len(h.Configurations) == 0
}

// beginHold makes a store that came from a backup safe to serve from. No node may
// be serving from it yet. If it fails partway, it can be done again.
func beginHold(ctx context.Context, s *store.Store, now time.Time) (Hold, error) {
	if err := s.SkipSeqs(ctx, command.SeqAfterRestore(now)); err != nil {
		return Hold{}, err
	}
	// Devices may have taken later values, so nothing that the backup says of them holds.
	if err := cmp.Or(s.HoldConfigurations(ctx, true, now), s.ForgetProgress(ctx, now)); err != nil {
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
func (s *Service) Hold(ctx context.Context, by access.Caller) (Hold, error) {
	if err := MayReadHold.Check(by); err != nil {
		return Hold{}, err
	}
	return readHold(ctx, s.store)
}

// ReleaseHold lets all that is kept back go on, and returns what that was.
func (s *Service) ReleaseHold(ctx context.Context, by access.Caller) (Hold, error) {
	if err := MayReleaseHold.Check(by); err != nil {
		return Hold{}, err
	}
	hold, err := readHold(ctx, s.store)
	if err != nil {
		return hold, err
	}
	if len(hold.Configurations) > 0 {
		if err := by.Need(access.SendSettings, "releasing a hold with configurations"); err != nil {
			return hold, err
		}
	}
	var ids []string
	for record, err := range s.store.EachCommand(ctx, store.CommandQuery{Held: true}) {
		if err != nil {
			return hold, err
		}
		if err := s.commands.CheckSetter(by, &record.Command, record.Ledger.Audience(), "releasing a hold with"); err != nil {
			return hold, err
		}
		ids = append(ids, record.ID)
	}
	slices.Reverse(ids) // so that devices get them in the order of sending
	if err := inBatches(ctx, ids, s.store.ReleaseCommands); err != nil {
		return hold, err
	}
	if err := cmp.Or(setEventsOnHold(ctx, s.store, false), s.store.HoldConfigurations(ctx, false, time.Now())); err != nil {
		return hold, err
	}
	if hold.Jobs {
		_, err = s.store.TurnJobSwitch(ctx, false, by.Actor(), time.Now())
	}
	return hold, err
}

func readHold(ctx context.Context, s *store.Store) (hold Hold, err error) {
	if hold.Commands, err = s.CountHeld(ctx); err != nil {
		return hold, err
	}
	open, err := s.ListEvents(ctx, store.EventQuery{Open: true})
	if err != nil {
		return hold, err
	}
	hold.Events = slices.DeleteFunc(open, func(e event.Event) bool { return !e.OnHold || e.Over(time.Now()) })
	if hold.Configurations, err = s.HeldConfigurations(ctx); err != nil {
		return hold, err
	}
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

func setEventsOnHold(ctx context.Context, s *store.Store, onHold bool) error {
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
func holdJobs(ctx context.Context, s *store.Store, now time.Time) error {
	news, err := s.JobChanges(ctx, 0)
	if news == nil || err != nil {
		return err
	}
	var ids []string
	for _, job := range news.Jobs {
		if !job.Deleted {
			ids = append(ids, job.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	progress, err := s.JobProgress(ctx, ids)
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
			request := jobs.NewRunRequest(run.JobID, command.Restorer)
			request.Cancel = run.ID
			if err := s.RequestRun(ctx, request); err != nil {
				return err
			}
		}
	}
	_, err = s.TurnJobSwitch(ctx, true, command.Restorer, now)
	return err
}

package control

import (
	"context"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/cron"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

// ScheduleOf reads a job's timing.
func ScheduleOf(t fleet.Timing) (cron.Schedule, error) {
	schedule, err := cron.Parse(t.Cron, t.Zone)
	if err == nil {
		schedule, err = schedule.Within(cron.Dates{First: t.FirstDate, Last: t.LastDate, Excluded: t.ExcludedDates})
	}
	if err != nil {
		return cron.Schedule{}, fleet.Invalidf("%v", err)
	}
	return schedule, nil
}

// NextTime returns the first time of a valid timing that is later than all of after.
func NextTime(t fleet.Timing, after ...time.Time) (time.Time, bool) {
	schedule, _ := ScheduleOf(t) // the zero schedule has no times
	return schedule.Next(slices.MaxFunc(after, time.Time.Compare))
}

func rescheduled(old, spec fleet.JobSpec) bool { return !old.Equal(spec.Timing) }

// check looks at the calendar and the fleet only for what has changed since
// old, so that a job stays editable once its last time or its devices are gone.
func (j *Jobs) check(ctx context.Context, old, spec fleet.JobSpec, paused bool) error {
	now := time.Now()
	if err := spec.Validate(now); err != nil {
		return err
	}
	schedule, err := ScheduleOf(spec.Timing)
	if err != nil {
		return err
	}
	if _, due := schedule.Next(now); !due && !paused && rescheduled(old, spec) {
		return fleet.Invalidf("cron %q has no time left in %s; check its year, its day and the job's dates", spec.Cron, spec.Zone)
	}

	switch {
	case spec.HTTP != nil:
		return j.checker.CheckCall(*spec.HTTP)
	case spec.Command != nil && (old.Command == nil || old.Command.Target.String() != spec.Command.Target.String() ||
		!slices.Equal(old.Command.Target.Devices, spec.Command.Target.Devices)):
		_, err := j.control.prepareNow(ctx, Order{Request: spec.Command.CommandRequest, By: fleet.Actor{Kind: fleet.ByJob}})
		if fleet.IsRefusal(err) {
			return fleet.Invalidf("%v", err) // an unknown device must not read as an unknown job
		}
		return err
	case spec.Script != "" && spec.Script != old.Script:
		return j.checker.CheckScript(ctx, spec.Script)
	}
	return nil
}

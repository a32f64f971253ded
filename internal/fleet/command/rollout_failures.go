package command

import (
	"fmt"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/devicetype"
)

// AlertRolloutStopped is raised when its failures stop a rollout.
const AlertRolloutStopped alert.Kind = "rollout_stopped"

// These sets cut across a ledger's states, and tell a rollout whose silence is a failure.
const (
	// onlineSet holds the devices that were online when released, and the held ones that are online.
	onlineSet DeliveryState = "+online"

	// watchedSet holds the devices that have until CheckAt to finish. It gives a
	// deadline to those that took the command late, or early in a slow wave.
	watchedSet DeliveryState = "+watched"

	// overdueSet holds the devices that had not finished by their deadline.
	overdueSet DeliveryState = "+overdue"

	// forgivenSet holds the devices that had failed when a person resumed the rollout.
	forgivenSet DeliveryState = "+forgiven"
)

// canStop reports whether the command has a rollout that failures may stop.
func (c *Command) canStop() bool { return c.Rollout != nil && c.Rollout.MaxFailedPercent != nil }

// mindsSilence is false for the commands that it would be worse to hold back.
func (c *Command) mindsSilence() bool {
	return c.canStop() && c.Priority != Emergency && c.Trait() != devicetype.Restores
}

// NoteOnline tells a rollout who is online, ahead of a step that may release them.
func (r *Record) NoteOnline(read func() (*roaring.Bitmap, error)) error {
	l := r.Ledger
	if !r.mindsSilence() || l.count(Held) == 0 {
		return nil
	}
	online, err := read()
	if err != nil {
		return err
	}
	l.set(onlineSet).AndNot(l.set(Held))
	l.set(onlineSet).Or(roaring.And(l.set(Held), online))
	return nil
}

// unfinished returns the released devices that have given no outcome, and still should.
func (l *Ledger) unfinished() *roaring.Bitmap {
	return roaring.AndNot(l.In(Queued, Delivered, Running, Expired, Unanswered), l.In(withdrawnSet))
}

// awaited returns the unfinished devices that had their chance at the command, and are not yet overdue.
func (r *Record) awaited() *roaring.Bitmap {
	if !r.mindsSilence() {
		return roaring.New()
	}
	awaited := roaring.And(r.Ledger.unfinished(), r.Ledger.In(onlineSet, Delivered, Running, Unanswered))
	awaited.AndNot(r.Ledger.In(overdueSet))
	return awaited
}

// deadlineFrom is when a device that gets the command now must have finished.
func (r *Record) deadlineFrom(now time.Time) time.Time {
	return fleet.Later(now, r.StartsAt).Add(time.Duration(r.Rollout.Deadline)).UTC()
}

// renewDeadlines gives the released devices their time again, after a spell in which they could get nothing.
func (r *Record) renewDeadlines(now time.Time) {
	if p := r.Progress; !p.DeadlineAt.IsZero() {
		p.DeadlineAt, p.CheckAt = r.deadlineFrom(now), r.deadlineFrom(now)
	}
}

// markOverdue notes the devices whose time has run out.
func (r *Record) markOverdue(now time.Time) {
	p, l, awaited := r.Progress, r.Ledger, r.awaited()
	if p.DeadlineAt.IsZero() && p.CheckAt.IsZero() { // stored between waves with nobody watched, so their time has passed
		l.set(overdueSet).Or(awaited)
	}
	if !now.Before(p.DeadlineAt) {
		l.set(overdueSet).Or(roaring.And(awaited, l.set(onlineSet)))
	}
	if !now.Before(p.CheckAt) {
		l.set(overdueSet).Or(roaring.And(awaited, l.set(watchedSet)))
	}
	l.set(watchedSet).And(r.awaited())
	p.Overdue = int(r.overdue().GetCardinality())
}

// watch starts the clock for the awaited devices, unless it is running for earlier ones.
func (r *Record) watch(now time.Time) {
	if l := r.Ledger; l.count(watchedSet) == 0 && r.mindsSilence() {
		l.sets[watchedSet], r.Progress.CheckAt = r.awaited(), r.deadlineFrom(now)
	}
}

// overdue returns the devices whose silence counts as a failure.
func (r *Record) overdue() *roaring.Bitmap {
	l := r.Ledger
	return roaring.AndNot(roaring.And(l.In(overdueSet), l.unfinished()), l.In(forgivenSet))
}

// failures returns the devices that failed or are overdue, forgiven or not.
func (r *Record) failures() *roaring.Bitmap {
	return roaring.Or(r.Ledger.In(Failed, forgivenSet), r.overdue())
}

func (r *Record) countFailed() int { return int(r.failures().GetCardinality()) - r.Progress.Forgiven }

func (r *Record) forgive() {
	r.Ledger.sets[forgivenSet] = r.failures()
	r.Progress.Forgiven, r.Progress.Overdue, r.Progress.Reason = r.Ledger.count(forgivenSet), 0, ""
}

// undecided reports whether a rollout must outlast its deliveries, as failures have stopped it or still may.
func (r *Record) undecided() bool {
	return r.canStop() && (r.Progress.running() || r.Progress.halted()) && !r.Ledger.standing().IsEmpty() &&
		(r.countFailed() > 0 || !r.awaited().IsEmpty())
}

func (r *Record) stop(failed, outOf int) {
	p := r.Progress
	p.Status, p.NextAt = RolloutStopped, time.Time{}
	p.Reason = fmt.Sprintf("%d of %d devices failed, which is over %v%%", failed, outOf, *r.Rollout.MaxFailedPercent)
	if p.Overdue > 0 {
		p.Reason += fmt.Sprintf("; %d of them did not finish by the deadline", p.Overdue)
	}
}

// StopAlert tells of a rollout that has just stopped.
func (r *Record) StopAlert(now time.Time) alert.Alert {
	return alert.Alert{Kind: AlertRolloutStopped, Command: r.ID, About: "Rollout of " + r.Name}.
		Incident(now, "the rollout stopped at wave %d of %d: %s", r.Progress.Wave, len(r.Rollout.Waves), r.Progress.Reason)
}

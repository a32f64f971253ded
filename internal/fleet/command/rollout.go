package command

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	// rolloutPoll is how often a rollout looks at the answers to its wave.
	rolloutPoll = 500 * time.Millisecond

	// A step later than rolloutOutage means that no server was there to hear the devices.
	rolloutOutage = 5 * time.Second
)

// A RolloutStatus says whether a rollout is releasing devices.
type RolloutStatus string

const (
	RolloutRunning RolloutStatus = "running"
	RolloutPaused  RolloutStatus = "paused"  // by hand
	RolloutStopped RolloutStatus = "stopped" // by its failures
	RolloutAborted RolloutStatus = "aborted"
	RolloutEnded   RolloutStatus = "ended" // its last wave closed, or its command expired or was withdrawn
)

// A RolloutAction is a person's word to a rollout.
type RolloutAction string

const (
	PauseRollout  RolloutAction = "pause"
	ResumeRollout RolloutAction = "resume"
	AbortRollout  RolloutAction = "abort"
)

// RolloutProgress is how far a RolloutPlan has come.
type RolloutProgress struct {
	Status RolloutStatus `json:"status"`
	Wave   int           `json:"wave"`             // The wave under way or next to start. The first is 1.
	Reason string        `json:"reason,omitempty"` // why it stopped

	NextAt     time.Time `json:"next_at,omitzero"`     // when it next releases devices or looks at their answers
	DeadlineAt time.Time `json:"deadline_at,omitzero"` // when the wave stops waiting for answers
	CheckAt    time.Time `json:"check_at,omitzero"`    // when it next looks for devices that have had a whole deadline to finish
	Overdue    int       `json:"overdue,omitempty"`    // devices that count as failed because they did not finish by the deadline
	Forgiven   int       `json:"forgiven,omitempty"`   // failures that a person saw before resuming, which no longer count
}

func (p *RolloutProgress) running() bool { return p != nil && p.Status == RolloutRunning }

// advancing reports whether the command has a rollout that takes its steps.
func (r *Record) advancing() bool { return r.Progress.running() && !r.OnHold() }

// halted reports whether even the released devices that lack the command must not get it.
func (p *RolloutProgress) halted() bool {
	return p != nil && (p.Status == RolloutPaused || p.Status == RolloutStopped)
}

// Over reports whether the rollout will release no more devices.
func (p *RolloutProgress) Over() bool { return !p.running() && !p.halted() }

// BeginRollout holds a new command's devices back, if it has a plan.
func (r *Record) BeginRollout() error {
	if r.Rollout == nil {
		return nil
	}
	l := r.Ledger
	if need, have := r.Rollout.leastSeconds(l.count(Queued)), r.ExpiresAt.Sub(r.CreatedAt).Seconds(); need >= have {
		return fleet.Invalidf("the rollout takes at least %.0f s, but the command expires in %.0f s; give it a longer life, or hurry the rollout", need, have)
	}
	l.set(Held).Or(l.take(Queued, l.Audience()))
	r.Progress = &RolloutProgress{Status: RolloutRunning, Wave: 1, NextAt: r.CreatedAt}
	return nil
}

// AdvanceRollout takes the plan's next step if it is due. It returns the devices
// that it released, and whether any mailbox changed. Call Expire first.
func (r *Record) AdvanceRollout(now time.Time) (released *roaring.Bitmap, changed bool) {
	plan, p, l := r.Rollout, r.Progress, r.Ledger
	if !r.advancing() || now.Before(p.NextAt) {
		return roaring.New(), false
	}
	if now.Sub(p.NextAt) > rolloutOutage {
		r.renewDeadlines(now)
	}
	r.markOverdue(now)
	if !p.NextAt.After(p.DeadlineAt) { // the last look is at the deadline, so latecomers cannot keep a wave open for ever
		r.watch(now)
	}
	total := l.Counts().Asked()
	reach := plan.reach(p.Wave, total)
	due := reach - (total - l.count(Held))
	waiting := due <= 0 && (l.count(watchedSet) > 0 || l.Counts().Pending() > l.count(Held) && now.Before(p.DeadlineAt))

	// While a wave is open, only failures that no later answers could outweigh stop it.
	failed, outOf := r.countFailed(), reach
	if due <= 0 && !waiting && r.mindsSilence() {
		outOf = l.count(Succeeded) + l.count(Declined) + failed
	}

	switch {
	case plan.tooMany(failed, outOf):
		r.stop(failed, outOf)
		return roaring.New(), true
	case due > 0:
		count, wait := plan.step(due)
		p.NextAt, p.DeadlineAt = now.Add(wait).UTC(), r.deadlineFrom(now)
		released = l.release(count, uint64(r.Seq))
		r.watch(now)
		return released, true
	case waiting:
		p.NextAt = now.Add(rolloutPoll).UTC()
		if now.Before(p.DeadlineAt) && p.DeadlineAt.Before(p.NextAt) {
			p.NextAt = p.DeadlineAt
		}
	case p.Wave < len(plan.Waves) && l.count(Held) > 0:
		p.Wave, p.NextAt, p.DeadlineAt = p.Wave+1, now.Add(time.Duration(plan.Pause)).UTC(), time.Time{}
	default:
		p.end()
	}
	return roaring.New(), false
}

// SteerRollout pauses, resumes or aborts. An abort withdraws the command from the
// devices that it has not reached, and leaves the others as they are.
func (r *Record) SteerRollout(action RolloutAction, now time.Time) ([]Recall, error) {
	p := r.Progress
	switch {
	case p == nil:
		return nil, fleet.Conflictf("command %s has no rollout; to withdraw it, cancel it", r.ID)
	case action == AbortRollout && p.Status == RolloutAborted:
	case p.Over():
		return nil, fleet.Conflictf("the rollout of command %s has %s; to go on, send the command again", r.ID, p.Status)
	case action == AbortRollout:
		*p = RolloutProgress{Status: RolloutAborted, Wave: p.Wave, Reason: p.Reason, Overdue: p.Overdue}
		recalls, _ := r.Withdraw(r.Ledger.In(Held, Queued), now)
		return recalls, nil
	case action == PauseRollout && p.running():
		p.Status = RolloutPaused
	case action == ResumeRollout && p.halted():
		if p.Status == RolloutStopped {
			r.forgive()
			p.NextAt = now.UTC()
		}
		p.Status = RolloutRunning
		r.renewDeadlines(now)
	}
	return nil, nil
}

func (p *RolloutProgress) end() {
	if !p.Over() {
		*p = RolloutProgress{Status: RolloutEnded, Wave: p.Wave, Reason: p.Reason, Overdue: p.Overdue}
	}
}

// release queues count held devices, evenly spread so that a wave is no one
// street or import. The seed varies which devices go first from one command to the next.
func (l *Ledger) release(count int, seed uint64) *roaring.Bitmap {
	held, chosen := uint64(l.count(Held)), roaring.New()
	const scramble = 0x9e3779b97f4a7c15
	owed := seed * scramble % held
	for device := range roaring.Values(l.set(Held)) {
		if owed += uint64(count); owed >= held {
			owed -= held
			chosen.Add(device)
		}
	}
	l.set(Queued).Or(l.take(Held, chosen))
	return chosen
}

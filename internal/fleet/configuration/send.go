package configuration

import (
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

const (
	// sendPause is the least time between a cohort's commands. The devices that join it meanwhile share the next.
	sendPause = 2 * time.Second
	// Commands that only try again come one in retryPause, after a burst of retryBurst.
	retryPause, retryBurst = 30 * time.Second, 20
	// maxAttempts is how many of a cohort's commands may wait for offline devices before some are joined.
	maxAttempts = 16
)

// A Send is a command that is due. The last attempt of its change is yet to be given the command's id.
type Send struct {
	Change
	Cohort  Cohort
	Request command.Request
	Devices *roaring.Bitmap
}

// Sends returns the next command of each cohort that is due one.
func Sends(cohorts []Cohort, progress map[string]Progress, f Facts) (sends []Send) {
	// While one of a version's rollouts is paused or stopped, it begins no other.
	var waiting []Ref
	for _, p := range progress {
		if attempt, ok := p.Rollout(); ok && halted(f.Commands[attempt.Command].Record) {
			waiting = append(waiting, attempt.Stages...)
		}
	}
	for _, c := range cohorts {
		p := progress[c.Key]
		p.Key = c.Key
		blocked := c.obstacle() != "" || slices.ContainsFunc(c.staging(), func(r Ref) bool { return slices.Contains(waiting, r) })
		if blocked || !p.SentAt.After(f.Now) && f.Now.Sub(p.SentAt) < sendPause {
			continue
		}
		if send, ok := next(c, p, f); ok {
			sends = append(sends, send)
		}
	}
	return sends
}

func next(c Cohort, p Progress, f Facts) (Send, bool) {
	s := Send{Cohort: c, Request: request(c.Values, c.Sources[0].Target, nil), Devices: roaring.AndNot(c.Devices, p.known())}
	attempt := Attempt{}
	switch rollout, underWay := p.Rollout(); {
	case underWay && f.Commands[rollout.Command].Ledger.Counts()[command.Held] > 0:
		s.Devices.Clear() // newcomers would otherwise overtake its waves
	case !underWay && p.unproven(c):
		attempt.Stages = c.staging()
		s.Request.Rollout = c.Sources[slices.IndexFunc(c.Sources, func(source *Configuration) bool { return source.Stage == Staging })].Rollout
	}
	if attempt.Stages == nil {
		due := p.setBack(func(s Setback) bool { return !s.RetryAt.IsZero() && !f.Now.Before(s.RetryAt) })
		if s.Devices.IsEmpty() {
			if due.IsEmpty() || p.RetriesUntil.Sub(f.Now) > retryBurst*retryPause {
				return s, false
			}
			p.RetriesUntil = fleet.Later(p.RetriesUntil, f.Now).Add(retryPause).UTC()
		}
		s.Devices.Or(due)
		s.Devices.Or(p.stragglers(f.Online))
	}
	s.Withdrawals = p.withdraw(s.Devices)
	p.reschedule(s.Devices, time.Time{})
	p.Silent.Devices = p.Silent.Devices.Without(s.Devices)
	attempt.Devices = fleet.SetOf(s.Devices)
	p.Attempts, p.SentAt = append(p.Attempts, attempt), f.Now.UTC()
	s.Progress = p
	return s, true
}

// unproven reports whether the cohort has devices that may be sent its values only through a rollout.
func (p *Progress) unproven(c Cohort) bool {
	untried := slices.ContainsFunc(c.staging(), func(r Ref) bool { return !slices.Contains(p.Proven, r) })
	return untried && !roaring.AndNot(c.Devices, p.known()).IsEmpty()
}

// stragglers returns, if there are too many attempts, the offline devices of the smaller half.
func (p *Progress) stragglers(online *roaring.Bitmap) *roaring.Bitmap {
	devices := roaring.New()
	if len(p.Attempts) < maxAttempts {
		return devices
	}
	bySize := slices.SortedStableFunc(slices.Values(p.Attempts), func(a, b Attempt) int { return a.Devices.Count() - b.Devices.Count() })
	for _, attempt := range bySize[:len(bySize)/2] {
		if attempt.Stages == nil {
			devices.Or(attempt.Devices.Bitmap())
		}
	}
	devices.AndNot(online)
	return devices
}

// RolledOut returns the versions that are Staging, and have no rollout left to begin or end.
func RolledOut(matches []Match, cohorts []Cohort, progress map[string]Progress) (refs []Ref) {
	var busy []Ref
	for _, c := range cohorts {
		p := progress[c.Key]
		if _, underWay := p.Rollout(); underWay || p.unproven(c) {
			busy = append(busy, c.staging()...)
		}
	}
	for _, m := range matches {
		if m.Stage == Staging && !slices.Contains(busy, m.Ref) {
			refs = append(refs, m.Ref)
		}
	}
	return refs
}

// Sender is the actor of the commands of some configurations.
func Sender(names []string) access.Actor {
	return access.Actor{Kind: access.ByServer, Name: fleet.Printable(strings.TrimSpace("configuration "+strings.Join(names, ", ")), fleet.MaxNameLength)}
}

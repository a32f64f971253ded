package configuration

import (
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// stuckAt is the number of failures at which a device is stuck. It is still tried again.
const stuckAt = 3

// backoff is the longest wait after a first failure, a second, and so on. The last holds for all later ones.
var backoff = [...]time.Duration{time.Second, 4 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 6 * time.Hour}

// Progress is how far a cohort has come. It has sets of devices, and nothing for each one.
// Its methods replace the lists that they change, so a copy is not affected.
type Progress struct {
	Key string `json:"key"`
	// Synced have replied succeeded, and reported no other value since.
	Synced   fleet.DeviceSet `json:"synced"`
	Excuses  []Excuse        `json:"excuses,omitempty"`
	Attempts []Attempt       `json:"attempts,omitempty"`
	Setbacks []Setback       `json:"setbacks,omitempty"`
	// Failed[i] have failed more than i times.
	Failed [len(backoff)]fleet.DeviceSet `json:"failed"`
	// Silent fail if they have not answered in time. Steady are forgiven if they stay in sync.
	Silent Watch `json:"silent,omitzero"`
	Steady Watch `json:"steady,omitzero"`
	// Proven are the versions whose rollout the cohort has been through.
	Proven []Ref     `json:"proven,omitempty"`
	SentAt time.Time `json:"sent_at,omitzero"`
	// RetriesUntil moves on with each command that only tries again, and so limits their rate.
	RetriesUntil time.Time `json:"retries_until,omitzero"`
}

// An Attempt is a command, and the devices whose answer to it is awaited.
type Attempt struct {
	Command string          `json:"command"`
	Devices fleet.DeviceSet `json:"devices"`
	// Stages are the versions whose rollout the command is, until that is over.
	Stages []Ref `json:"stages,omitempty"`
}

// An Excuse covers what some devices reported before they took the values.
type Excuse struct {
	Until   time.Time       `json:"until"`
	Devices fleet.DeviceSet `json:"devices"`
}

// A Cause is a way to fail: a delivery's state, or Drifted.
type Cause string

// Drifted is reporting another value, after a reply of succeeded.
const Drifted Cause = "drifted"

// A Setback is the last failure of some devices that are not in sync.
type Setback struct {
	Cause   Cause           `json:"cause"`
	Command string          `json:"command,omitempty"`
	RetryAt time.Time       `json:"retry_at,omitzero"` // zero once they have been sent another
	Devices fleet.DeviceSet `json:"devices"`
}

// A Watch finds the devices that stay in some condition for a time.
type Watch struct {
	Until   time.Time       `json:"until"`
	Devices fleet.DeviceSet `json:"devices"`
}

// look takes the devices that are in the condition now, and returns those that have been for all of a period.
func (w *Watch) look(devices *roaring.Bitmap, now time.Time, period time.Duration) *roaring.Bitmap {
	lasted := roaring.New()
	if w.Devices = w.Devices.Within(devices); w.Devices.Count() > 0 && now.Before(w.Until) {
		return lasted
	}
	lasted, *w = w.Devices.Bitmap(), Watch{}
	if next := roaring.AndNot(devices, lasted); !next.IsEmpty() {
		*w = Watch{now.Add(period).UTC(), fleet.SetOf(next)}
	}
	return lasted
}

// A Withdrawal takes a command out of some devices' mailboxes.
type Withdrawal struct {
	Command string
	Devices *roaring.Bitmap
}

// without takes devices out of each item of a list, and drops the items that have none left.
func without[T any](list []T, devices *roaring.Bitmap, set func(*T) *fleet.DeviceSet) (kept []T) {
	for _, item := range list {
		if members := set(&item); members.Count() > 0 {
			if *members = members.Without(devices); members.Count() > 0 {
				kept = append(kept, item)
			}
		}
	}
	return kept
}

func (e *Excuse) members() *fleet.DeviceSet  { return &e.Devices }
func (s *Setback) members() *fleet.DeviceSet { return &s.Devices }

// known returns the devices that have been sent the values.
func (p *Progress) known() *roaring.Bitmap {
	sets := []*roaring.Bitmap{p.Synced.Bitmap(), p.Failed[0].Bitmap()}
	for _, attempt := range p.Attempts {
		sets = append(sets, attempt.Devices.Bitmap())
	}
	return roaring.FastOr(sets...)
}

// setBack returns the devices of the setbacks that pass a test.
func (p *Progress) setBack(test func(Setback) bool) *roaring.Bitmap {
	devices := roaring.New()
	for _, setback := range p.Setbacks {
		if test(setback) {
			devices.Or(setback.Devices.Bitmap())
		}
	}
	return devices
}

// withdraw ends the wait for some devices' answers.
func (p *Progress) withdraw(devices *roaring.Bitmap) (withdrawals []Withdrawal) {
	p.Attempts = slices.Clone(p.Attempts)
	for i, attempt := range p.Attempts {
		if taken := roaring.And(attempt.Devices.Bitmap(), devices); !taken.IsEmpty() {
			withdrawals = append(withdrawals, Withdrawal{attempt.Command, taken})
			p.Attempts[i].Devices = attempt.Devices.Without(taken)
		}
	}
	p.dropAnswered()
	return withdrawals
}

func (p *Progress) dropAnswered() {
	p.Attempts = slices.DeleteFunc(p.Attempts, func(a Attempt) bool { return a.Devices.Count() == 0 && a.Stages == nil })
}

// forget makes devices strangers, which are sent the values if they are in the cohort.
func (p *Progress) forget(devices *roaring.Bitmap) []Withdrawal {
	p.Synced = p.Synced.Without(devices)
	p.Excuses = without(p.Excuses, devices, (*Excuse).members)
	p.Setbacks = without(p.Setbacks, devices, (*Setback).members)
	p.forgive(devices)
	return p.withdraw(devices)
}

func (p *Progress) forgive(devices *roaring.Bitmap) {
	for i := range p.Failed {
		p.Failed[i] = p.Failed[i].Without(devices)
	}
}

func (p *Progress) succeed(devices *roaring.Bitmap) {
	p.Synced = p.Synced.With(devices)
	p.Setbacks = without(p.Setbacks, devices, (*Setback).members)
}

// fail counts a failure, and sets the time of each device's next try.
func (p *Progress) fail(devices *roaring.Bitmap, cause Cause, commandID string, now time.Time) {
	if devices.IsEmpty() {
		return
	}
	p.Synced = p.Synced.Without(devices)
	p.Excuses = without(p.Excuses, devices, (*Excuse).members)
	p.Setbacks = without(p.Setbacks, devices, (*Setback).members)
	for i, wait := range backoff {
		level := devices
		if i < len(backoff)-1 {
			level = roaring.AndNot(devices, p.Failed[i].Bitmap())
		}
		devices = roaring.AndNot(devices, level)
		p.Failed[i] = p.Failed[i].With(level)
		// Rounding has devices that fail at about the same time share their next command.
		p.addSetback(Setback{cause, commandID, now.Add(wait).Truncate(wait / 2).UTC(), fleet.SetOf(level)})
	}
}

// addSetback needs a list that no copy shares.
func (p *Progress) addSetback(s Setback) {
	i := slices.IndexFunc(p.Setbacks, func(other Setback) bool {
		return other.Cause == s.Cause && other.Command == s.Command && other.RetryAt.Equal(s.RetryAt)
	})
	switch {
	case s.Devices.Count() == 0:
	case i < 0:
		p.Setbacks = append(p.Setbacks, s)
	default:
		p.Setbacks[i].Devices = p.Setbacks[i].Devices.With(s.Devices.Bitmap())
	}
}

// Rollout returns the attempt that is a rollout under way, if there is one.
func (p *Progress) Rollout() (Attempt, bool) {
	for _, attempt := range p.Attempts {
		if attempt.Stages != nil {
			return attempt, true
		}
	}
	return Attempt{}, false
}

// Size returns about how many bytes the progress takes.
func (p *Progress) Size() int { return 256*len(p.Setbacks) + 2*int(p.known().GetSizeInBytes()) }

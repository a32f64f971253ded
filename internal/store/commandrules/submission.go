package commandrules

import (
	"cmp"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/guard"
)

// A Submission is a checked command on its way into the store.
type Submission struct {
	Command  command.Command // without its id and seq
	Audience *roaring.Bitmap

	// These complete the guard's Case. Without them it judges each device by itself, and by the default limits.
	Deactivated *roaring.Bitmap
	Limits      guard.Limits
	Homes       guard.Homes

	// Survey, if set, is most of the guard's work, done ahead so that the transaction stays short.
	Survey *Survey

	// Audited is set by a sender that itself logs the limits which its emergency passes.
	Audited bool

	// A submission with the key of an earlier one gets that one's record, if
	// their fingerprints agree, and a fleet.ErrConflict if not.
	IdempotencyKey string
	Fingerprint    string

	// Lease fences a command that a slot's owner sends, as for a job.
	Lease *fleet.Lease
}

// A Survey is the guard's verdict on a submission, as of a revision of the commands.
type Survey struct {
	Verdict *guard.Verdict
	Through fleet.Revision
}

// Case returns what the guard is to judge.
func (s *Submission) Case() guard.Case {
	return guard.Case{
		Command: &s.Command, Audience: s.Audience, Deactivated: cmp.Or(s.Deactivated, roaring.New()),
		Limits: cmp.Or(s.Limits, guard.DefaultLimits), Homes: cmp.Or[guard.Homes](s.Homes, guard.Apart{}),
	}
}

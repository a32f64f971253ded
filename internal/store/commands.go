package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/guard"
)

// RemarkBytes bounds a call of FirstRemarks.
const RemarkBytes = 1 << 20

// A Submission is a checked command on its way into the store.
type Submission struct {
	Command  command.Command // without its id and seq
	Audience *roaring.Bitmap

	// These complete the guard's Case. Without them it holds each device, by itself, to the default limits.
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

// Commands changes commands. Package commandtx has the rules.
type Commands interface {
	// AcceptCommand stores a command, along with all that it replaces or withdraws.
	AcceptCommand(ctx context.Context, submission Submission) (*command.Record, error)

	// CancelCommand withdraws a command from everyone. Doing so twice changes nothing.
	CancelCommand(ctx context.Context, id string, now time.Time) (*command.Record, error)

	// SteerRollout pauses, resumes or aborts a command's rollout.
	SteerRollout(ctx context.Context, id string, action command.RolloutAction, now time.Time) (*command.Record, error)

	// OptOut frees one home's devices from a shed, and from all else that would curtail them within a day.
	OptOut(ctx context.Context, id string, devices *roaring.Bitmap, now time.Time) error

	// Owed returns the exempt devices that may be owed a setting which a group imposed. SettleOwed takes some off that list.
	Owed(ctx context.Context) (*roaring.Bitmap, error)
	SettleOwed(ctx context.Context, devices *roaring.Bitmap) error

	// RecordReceipts enters PUBACKs and replies, in order for each command. After an error, such
	// as ErrFenced, those of some commands may be entered; entering them again does no harm.
	// It returns the replies that name no command addressed to their device.
	RecordReceipts(ctx context.Context, receipts []command.Receipt, now time.Time) (strays []command.Receipt, err error)

	// ExpireCommands closes the deliveries and commands whose time has run out,
	// and takes the steps of rollouts that are due.
	ExpireCommands(ctx context.Context, now time.Time) error

	// PruneCommands forgets the commands that finished before a time.
	PruneCommands(ctx context.Context, before time.Time) error
}

// A CommandQuery selects one page of commands, newest first.
type CommandQuery struct {
	Before command.Seq // 0 starts at the newest
	Limit  int

	// At most one of these is set.
	Device      *fleet.DeviceNumber // only those that address this device
	Timed       bool                // only live timed ones
	Emergencies bool                // only live timed emergencies
	Held        bool                // only those that a restored server keeps back
}

// A TraitQuery selects one page of the commands that curtail, or of the lasting settings,
// latest Place first. It leaves out those that the guard let reach nobody.
type TraitQuery struct {
	Trait command.Trait
	Since time.Time     // the earliest Place
	Below command.Place // the zero Place starts at the latest
	Limit int

	// Near, if not nil, leaves out the commands with a narrow audience that has none of these devices.
	Near []fleet.DeviceNumber
}

// CommandHistory reads commands. No method scans the finished ones: there are millions.
// Those that return many may leave out long lists of devices; see command.Record.Abridged.
type CommandHistory interface {
	Command(ctx context.Context, id string) (*command.Record, error)
	CommandByIdempotencyKey(ctx context.Context, key string) (*command.Record, error)
	ListCommands(ctx context.Context, query CommandQuery) ([]*command.Record, error)
	CommandsByTrait(ctx context.Context, query TraitQuery) ([]*command.Record, error)

	// Remarks returns what these devices said in their last reply, where they said anything.
	Remarks(ctx context.Context, command command.Seq, devices []fleet.DeviceNumber) (map[fleet.DeviceNumber]command.Remark, error)

	// FirstRemarks is Remarks for a list of any length. It returns one for each device, empty or
	// not, in order, and ends with the one that takes them to RemarkBytes.
	FirstRemarks(ctx context.Context, command command.Seq, devices []fleet.DeviceNumber) ([]command.Remark, error)

	// CountHeld counts the commands that a query for Held finds.
	CountHeld(ctx context.Context) (int, error)

	// LiveCommands returns, from one snapshot, all live commands and the latest revision.
	LiveCommands(ctx context.Context) ([]*command.Record, fleet.Revision, error)

	// CommandChanges returns, from one snapshot, the commands that were accepted or
	// withdrawn after a revision, in that order, and the latest revision.
	CommandChanges(ctx context.Context, after fleet.Revision) ([]*command.Record, fleet.Revision, error)
}

// Floor returns the seq below which nothing can join a page, given some commands
// that the query matches. It is 0 unless they fill the page.
func (q CommandQuery) Floor(found []*command.Record) command.Seq {
	if len(found) == 0 || len(found) < q.Limit {
		return 0
	}
	return slices.MinFunc(found, func(a, b *command.Record) int { return cmp.Compare(a.Seq, b.Seq) }).Seq
}

package store

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store/commandrules"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

// A transaction that prunes removes at most so many things, and about so many bytes.
const (
	PruneBatch = 1000
	PruneBytes = 4 << 20
)

// A Backend keeps a Store's data, and applies no rule to it. A new plain record needs no method here: see package table.
type Backend interface {
	Direct
	// View lends a Reader, whose reads need not be of one moment. Under an Urgent context they wait behind no slow query.
	View(ctx context.Context, read func(Reader) error) error
	// Update runs one transaction, and no other at the same time. It takes its turn by the context's urgency.
	Update(ctx context.Context, change func(Writer) error) error
	// Apply commits changes together. It need not wait for an Update.
	Apply(ctx context.Context, changes ...table.Change) error
	// SpendReserve reports whether it has made room for a command that found the disk full.
	SpendReserve(ctx context.Context) bool

	// BeginImport and StageDevices write devices that nobody sees until Writer.PublishImport.
	BeginImport(ctx context.Context, change device.Change, now time.Time) (ImportID, error)
	StageDevices(ctx context.Context, id ImportID, devices []device.Device) error
	// EraseTraces removes the devices' traces and counts of flagged messages.
	EraseTraces(ctx context.Context, devices *roaring.Bitmap) error
	// AppendSpool is Store.AddToSpool, whatever the reserve.
	AppendSpool(ctx context.Context, batch SpooledBatch, limit int64) error
}

// A Reader is a backend's reads.
type Reader interface {
	table.Reader
	commandrules.Reader
	// Counters may be raised in a Writer, which saves them as it commits.
	Counters() (*Counters, error)
	// Commands leaves the wide ones out of a device's. WideCommands has those, down to a seq, in any order.
	Commands(query CommandQuery) ([]*command.Record, error)
	WideCommands(query CommandQuery, floor command.Seq) ([]*command.Record, error)

	JobFeed() (JobFeed, error)
	// JobHeads leaves out the ids that it does not know.
	JobHeads(ids []string) (map[string]JobHead, error)
	// FillProgress sets each job's Through, and its LastRun whole.
	FillProgress(jobs []StoredJob) error
}

// A Writer is a backend's write transaction.
type Writer interface {
	Reader
	table.Tx
	commandrules.Records
	// Announce has Changed fire on every node once the transaction commits.
	Announce()
	// PreloadWaiting says, before any write, that CountWaiting is about to be asked for these.
	PreloadWaiting(devices []fleet.DeviceNumber)
	// PruneCommands removes some of those that finished before a time, each after its remarks.
	PruneCommands(before time.Time) (more bool, err error)

	// Device returns the newest version, or ErrNoSuchNumber.
	Device(number fleet.DeviceNumber) (device.Device, error)
	PutDevices(devices []device.Device, revision fleet.Revision) error
	// PublishImport gives an open import's devices a revision, and returns what it began with.
	PublishImport(id ImportID, revision fleet.Revision) (device.Change, error)
	// LogDevices records for DeviceChanges which devices a revision has changed.
	LogDevices(revision fleet.Revision, numbers *roaring.Bitmap) error

	ClaimSlots(node string, seen []fleet.Lease) ([]fleet.Lease, error)

	SaveJobFeed(feed JobFeed) error
	// NoteEdit gives a job that is saved at a revision its head, if it has none.
	NoteEdit(id string, revision fleet.Revision) error
	// SaveProgress moves jobs on, by id, and adds or overwrites runs.
	SaveProgress(through map[string]time.Time, runs []job.Run) error
}

// Counters are the last numbers that were given out.
type Counters struct {
	CommandSeq      command.Seq
	CommandRevision fleet.Revision
	DeviceRevision  fleet.Revision
	DeviceNumbers   uint64 // how many
}

// Direct is what a Store passes on from its backend as it is: the searches and upkeep
// of what is laid out by hand, and the writes that must never delay a command.
type Direct interface {
	// Changed returns a channel that closes at the next change to devices, commands,
	// slots, jobs or run requests. It is only a hint: a poll is the guarantee.
	Changed() <-chan struct{}
	// Close waits for the transactions under way.
	Close() error
	// Purge removes records in short transactions.
	Purge(ctx context.Context, purge table.Purge) error
	Claims(ctx context.Context) (*Claims, error)

	// LiveCommands returns, from one snapshot, all live commands and the latest revision.
	LiveCommands(ctx context.Context) ([]*command.Record, fleet.Revision, error)
	// CommandChanges returns, from one snapshot, the commands that were accepted or
	// withdrawn after a revision, in that order, and the latest revision.
	CommandChanges(ctx context.Context, after fleet.Revision) ([]*command.Record, fleet.Revision, error)
	// CountHeld counts the commands that a query for Held finds.
	CountHeld(ctx context.Context) (int, error)
	// FirstRemarks returns what each device said in its last reply, empty or not,
	// in order, and ends with the one that takes them to RemarkBytes.
	FirstRemarks(ctx context.Context, command command.Seq, devices []fleet.DeviceNumber) ([]command.Remark, error)
	// EraseRemarks removes what deleted devices said in their replies, in short transactions.
	EraseRemarks(ctx context.Context, devices *roaring.Bitmap) error

	// DeviceChanges yields, in batches, the devices that changed after a revision,
	// and returns the revision up to which it has yielded everything. After 0 is
	// the whole fleet. It may also yield older and newer versions of a device.
	DeviceChanges(ctx context.Context, after fleet.Revision, yield func([]device.Device)) (fleet.Revision, error)
	// PruneDeviceChanges forgets which devices changed in all but the last keep
	// revisions. A reader that is further behind is given the whole fleet.
	PruneDeviceChanges(ctx context.Context, keep fleet.Revision) error
	// DiscardImports removes the imports that began before a time and were never published.
	DiscardImports(ctx context.Context, before time.Time) error

	// JobProgress returns, by id, the progress of these jobs.
	JobProgress(ctx context.Context, ids []string) (map[string]JobProgress, error)
	ListRuns(ctx context.Context, query RunQuery) ([]job.Run, error)

	// SavePresence replaces the set of devices connected to a node, and adds
	// events to their devices' traces, which keep the last device.TraceLength.
	SavePresence(ctx context.Context, node string, online *roaring.Bitmap, events []device.TraceEvent) error
	// Trace returns a device's events, oldest first.
	Trace(ctx context.Context, device fleet.DeviceNumber) ([]device.TraceEvent, error)
	// AddFlags adds to the counts of messages that were not wholly understood, as
	// reading.FlagCount.Plus does. The devices are in order of number.
	AddFlags(ctx context.Context, counts []reading.FlagCount) error
	// Flagged returns the devices that were last flagged after a time, and FlagCounts the counts of those among some.
	Flagged(ctx context.Context, after time.Time) (*roaring.Bitmap, error)
	FlagCounts(ctx context.Context, devices []fleet.DeviceNumber, after time.Time) ([]reading.FlagCount, error)

	// SpoolSizes returns the bytes of each unit that has any.
	SpoolSizes(ctx context.Context) (map[fleet.ScaleUnit]int64, error)
	// OldestInSpool returns a unit's first batches, until they come to size bytes.
	OldestInSpool(ctx context.Context, unit fleet.ScaleUnit, size int) ([]SpooledBatch, error)
	// RemoveFromSpool removes those of a unit's batches that are still there.
	RemoveFromSpool(ctx context.Context, unit fleet.ScaleUnit, ids []int64) error

	// These yield all of one kind of data, in one long read, for a move while no node is serving.
	WalkCommands(ctx context.Context, yield func(WholeRecord) error) error
	WalkRemarks(ctx context.Context, yield func(CommandRemark) error) error
	WalkTraces(ctx context.Context, yield func(DeviceTrace) error) error
	WalkSpool(ctx context.Context, yield func(SpooledBatch) error) error
}

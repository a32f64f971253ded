package store

import (
	"encoding/json"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

// These types carry state that no other interface shows from one store to
// another. Package migrate compares them as JSON, which must hold all of each.

// Standing is what a store has exactly one of.
type Standing struct {
	CommandSeq      command.Seq
	DeviceNumbers   uint64
	CommandRevision fleet.Revision
	DeviceRevision  fleet.Revision
	JobRevision     fleet.Revision
	SwitchRevision  fleet.Revision
	Switch          job.JobSwitch
	Exempt          []fleet.DeviceNumber
	Owed            []fleet.DeviceNumber
}

// A WholeRecord is a record whose JSON includes its ledger.
type WholeRecord struct{ *command.Record }

func (r WholeRecord) MarshalJSON() ([]byte, error) {
	ledger, err := r.Ledger.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return json.Marshal([]any{r.Record, ledger})
}

// A CommandRemark is what one device said of one command.
type CommandRemark struct {
	Command command.Seq
	Device  fleet.DeviceNumber
	Remark  command.Remark
}

// A DeviceTrace is one device's events.
type DeviceTrace struct {
	Device fleet.DeviceNumber
	Events []device.TraceEvent
}

// A JobAndProgress is a job, even a deleted one, and its last scheduled time that is accounted for.
type JobAndProgress struct {
	Job     job.Job
	Through time.Time
}

// A PastVersion is one version of a job.
type PastVersion struct {
	Job     string
	Version job.JobVersion
}

// A JobValue is one value that a job's script saved.
type JobValue struct {
	Job, Key string
	Value    []byte
}

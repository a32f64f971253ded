package job

import "github.com/kingfleet/kingfleet/internal/fleet"

// maxOpenRuns bounds both the running and the queued runs of one job.
const maxOpenRuns = 100

// An Overlap says what becomes of a run that falls due while another of its job is going.
type Overlap string

const (
	OverlapSkip    Overlap = "skip"
	OverlapQueue   Overlap = "queue"
	OverlapReplace Overlap = "replace"
	OverlapAllow   Overlap = "allow"
)

// An Admission is an Overlap's answer for one run.
type Admission int

const (
	StartRun   Admission = iota
	QueueRun             // behind those that are running or queued
	ReplaceRun           // end all the others, and start when they have ended
	SkipRun
)

// Admit decides on a new run, given how many of the job's are running and queued.
func (o Overlap) Admit(running, queued int) Admission {
	switch {
	case running+queued == 0, o == OverlapAllow && running < maxOpenRuns:
		return StartRun
	case o == OverlapReplace:
		return ReplaceRun
	case o == OverlapQueue && queued < maxOpenRuns:
		return QueueRun
	}
	return SkipRun
}

// ForBacklog is the policy for times that are caught up together. They must
// not skip or replace one another.
func (o Overlap) ForBacklog() Overlap {
	if o == OverlapAllow {
		return o
	}
	return OverlapQueue
}

func (o Overlap) validate() error {
	switch o {
	case OverlapSkip, OverlapQueue, OverlapReplace, OverlapAllow:
		return nil
	}
	return fleet.Invalidf("overlap is %.40q; use skip, queue, replace or allow", o)
}

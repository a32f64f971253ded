package job

import (
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// maxKeptListBytes bounds the lists of devices that a run keeps of its commands.
const maxKeptListBytes = 256 << 10

// Size is about how many bytes the run's output takes.
func (r Run) Size() int {
	size := len(r.Params) + len(r.Result) + len(r.Error) + len(r.Log)
	for _, c := range r.Commands {
		size += 200 + (&command.Command{Params: c.Params, Target: c.Target}).Size()
	}
	return size
}

// KeptLists counts the bytes of those lists for one run.
type KeptLists int

// Abridge drops a target's list if the run has no room for it, and reports whether it did.
func (kept *KeptLists) Abridge(t *fleet.Target) bool {
	size := KeptLists((&command.Command{Target: *t}).Size())
	if *kept+size > maxKeptListBytes {
		t.Devices = nil
		return true
	}
	*kept += size
	return false
}

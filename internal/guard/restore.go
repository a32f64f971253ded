package guard

import (
	"iter"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// maxDeadlines bounds those that one restore keeps. Of more, neighbors share the earliest.
const maxDeadlines = 32

// A Deadline is a time by which some devices would be free without a restore.
type Deadline struct {
	At      time.Time
	Devices *roaring.Bitmap
}

// An ending is a deadline that one shed sets. A device returns from the shed that lets it go last.
type ending struct {
	Deadline
	letsGo time.Time
}

// judgeRestore finds whom a restore frees beyond its target, and whom its return would hold longer than their sheds do.
func judgeRestore(c Case, earlier iter.Seq[*fleet.Record], online func() *roaring.Bitmap) *Verdict {
	v, restore, now := NewVerdict(), c.Command, c.Command.CreatedAt
	picked := roaring.Or(c.Audience, c.Deactivated)
	otherwiseHeld := roaring.New()
	var endings []ending
	for shed := range earlier {
		standing := shed.ActsOn(now)
		if !restore.Target.Includes(shed.Target) {
			otherwiseHeld.Or(standing)
			standing.And(picked)
		}
		v.Strays.Or(roaring.AndNot(standing, c.Audience))
		v.EndsAShed = v.EndsAShed || !standing.IsEmpty()
		v.EndsEmergency = v.EndsEmergency || !standing.IsEmpty() && shed.Priority == fleet.Emergency

		resume := shed.Return()
		for _, held := range shed.Curtailments(online, now) {
			if !held.From.After(now) && held.Until.After(now) {
				endings = append(endings, ending{Deadline{held.Until, held.Devices}, held.Until.Add(-resume)})
			}
		}
	}
	v.Strays.And(c.Homes.Housemates(v.Strays, now)) // a deleted device is in no home
	// A restore ends all of a device's sheds. One with another that must stand gets only a cancel.
	v.Strays.AndNot(roaring.AndNot(otherwiseHeld, picked))

	slices.SortFunc(endings, func(a, b ending) int { return b.letsGo.Compare(a.letsGo) })
	audience, settled := roaring.Or(c.Audience, v.Strays), roaring.New()
	longest := restore.ExpiresAt.Add(restore.Return())
	for _, e := range endings {
		devices := roaring.AndNot(roaring.And(e.Devices, audience), settled)
		if settled.Or(devices); e.At.Before(longest) && !devices.IsEmpty() {
			v.Deadlines = append(v.Deadlines, Deadline{e.At, devices})
		}
	}
	v.Deadlines = fewer(v.Deadlines)
	return v
}

// fewer makes at most maxDeadlines of any number.
func fewer(deadlines []Deadline) (shared []Deadline) {
	slices.SortFunc(deadlines, func(a, b Deadline) int { return b.At.Compare(a.At) })
	for group := range slices.Chunk(deadlines, 1+len(deadlines)/maxDeadlines) {
		devices := roaring.New()
		for _, deadline := range group {
			devices.Or(deadline.Devices)
		}
		shared = append(shared, Deadline{group[len(group)-1].At, devices})
	}
	return shared
}

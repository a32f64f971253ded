package demand

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
)

const (
	// dutyPeriod is the span over which firmware is expected to keep to a duty cap.
	dutyPeriod = 15 * time.Minute

	// A unit's load is averaged over steeringSpan. For a while after it is called
	// or released, what it should do stands in for what it did.
	steeringSpan = 8 * time.Minute
	settling     = 5 * time.Minute

	// The weather moves every unit's load. It is followed slowly, by the units
	// that were not called, and in proportion to how many there are.
	driftSpan       = 30 * time.Minute
	driftHalfWeight = 50

	// Another shed moves the load of its units quickly, so those that were not called are believed sooner.
	upsetHalfWeight = 3

	// The reduction may stray from the request by these shares. A release costs a rebound, so it waits longer.
	shortTolerance = 0.02
	overTolerance  = 0.06

	// A unit gives more than its due while it coasts through its dead band, so this
	// share of what it gives in its first minutes is no sign that the event gives too much.
	doubt    = 0.3
	coasting = 20 * time.Minute

	// A home this near the ceiling has little left to give.
	nearCeilingC = 0.5

	// Rotating a home out pays only if it has served, and would serve, this long.
	rotationAfter = 30 * time.Minute
)

// A unit is a called device as steering sees it.
type unit struct {
	device fleet.DeviceNumber
	stint
	curtailed bool // its shed stands, and it has not refused
	precooled bool

	expectedKW float64 // with no event
	loadKW     float64 // since its last change, for at most steeringSpan
	measured   bool
	indoorC    float64
}

// recent is the span over which a unit's load is measured. It is empty while the unit settles.
func (u *unit) recent(now time.Time) span {
	changed := u.from
	if u.released {
		changed = u.to
	}
	if now.Sub(changed) < settling {
		return span{now, now}
	}
	return span{fleet.Later(changed, now.Add(-steeringSpan)), now}
}

// A view is all that steering knows at one moment.
type view struct {
	now     time.Time
	units   []unit
	typical habit // as it would be now, with no event
	spare   int   // reserves not yet called
}

// A correction is what steering wants done.
type correction struct {
	estimatedKW float64
	release     *roaring.Bitmap
	shortKW     float64 // what is missing once those are released
}

// reduction returns what the called units give, and how much of that is from units that may be coasting.
func (v *view) reduction(dutyPercent float64) (totalKW, doubtfulKW float64) {
	typical := v.typical
	for i := range v.units {
		u, kw := &v.units[i], 0.0
		switch {
		case u.measured:
			kw = u.expectedKW - u.loadKW
			if age := v.now.Sub(u.from); u.curtailed && !u.precooled { // its average still shows coasting that is over
				kw -= typical.coastingKW(dutyPercent, max(0, age-steeringSpan), age) - typical.coastingKW(dutyPercent, age, age)
			}
		case u.released:
			kw = typical.usualKW - typical.peakKW
		case u.curtailed && u.precooled:
			kw = typical.usualKW
		case u.curtailed:
			kw = typical.firstGainKW(dutyPercent)
		}
		if totalKW += kw; u.curtailed && v.now.Sub(u.from) < coasting {
			doubtfulKW += kw
		}
	}
	return totalKW, doubtfulKW
}

// steer releases homes, the warmest first, while the event gives too much or
// has the reserves to relieve those at the ceiling.
func steer(e *event.Event, v *view) correction {
	totalKW, doubtfulKW := v.reduction(e.DutyPercent)
	c := correction{estimatedKW: totalKW, release: roaring.New()}

	typical := v.typical
	releaseKW := typical.peakKW - typical.cappedKW(e.DutyPercent) // a released unit runs flat out
	over := totalKW-doubt*doubtfulKW > e.ReduceKW*(1+overTolerance) && !deepenedLately(e, v.now)
	// Half the reserves stay for units that drop off.
	spareKW := float64(v.spare) / 2 * typical.gainKW(e.DutyPercent)

	slices.SortFunc(v.units, func(a, b unit) int { return cmp.Or(cmp.Compare(b.indoorC, a.indoorC), cmp.Compare(a.device, b.device)) })
	for i := range v.units {
		u := &v.units[i]
		if !u.curtailed || u.from.After(v.now) {
			continue
		}
		spent := u.indoorC >= e.CeilingC-nearCeilingC && v.now.Sub(u.from) >= rotationAfter && e.EndsAt.Sub(v.now) >= rotationAfter
		left := totalKW - releaseKW
		if over && left >= e.ReduceKW || spent && left+spareKW >= e.ReduceKW {
			c.release.Add(u.device)
			totalKW = left
		}
	}
	if totalKW < e.ReduceKW*(1-shortTolerance) {
		c.shortKW = e.ReduceKW - totalKW
	}
	return c
}

// deeperDuty is the duty cap at which the curtailed units would make up a shortfall.
func deeperDuty(e *event.Event, typical habit, curtailed int, shortKW float64) float64 {
	return max(0, math.Floor(e.DutyPercent-100*shortKW/(float64(curtailed)*typical.peakKW)))
}

// deepenedLately reports whether the units' averages have yet to show the last change of duty.
func deepenedLately(e *event.Event, now time.Time) bool {
	return slices.ContainsFunc(e.Calls, func(call event.Call) bool {
		return call.Kind == event.CallToRenew && !call.From.After(now) && now.Sub(call.From) < dutyPeriod
	})
}

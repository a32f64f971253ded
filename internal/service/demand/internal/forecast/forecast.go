// Package forecast predicts a group's load in a window from its load just before,
// and from how the one led to the other on earlier days. It does no I/O.
package forecast

import (
	"math"
	"slices"
	"time"
)

const (
	// A load that was rising is taken to go on rising by this share of its last rise.
	momentum = 0.5

	// A day that starts a kilowatt higher is taken to stay a kilowatt higher, unless the
	// earlier days differ enough to show otherwise. This is the spread, as a sum of
	// squared shares of their mean, at which they count as much as that assumption.
	firmness = 0.4

	// No earlier day vouches for the step from their load to a day unlike them,
	// so this share of that step is in doubt an hour ahead, and more further on.
	stepDoubt = 0.45
)

// A Day is one day's mean loads, in kW.
type Day struct {
	Earlier float64 // in the hour before Latest
	Latest  float64 // in the last half hour that nothing had disturbed
	Window  float64
}

// outset is the load from which the day goes on.
func (d Day) outset() float64 { return d.Latest + momentum*(d.Latest-d.Earlier) }

// A Line predicts a day's Window.
type Line struct {
	days                   []Day
	latest, outset, window float64 // means
	spread, slope          float64
}

// Fit needs at least two days, and MarginKW three.
func Fit(days []Day) Line {
	l, n := Line{days: days}, float64(len(days))
	for _, d := range days {
		l.latest, l.outset, l.window = l.latest+d.Latest/n, l.outset+d.outset()/n, l.window+d.Window/n
	}
	var covariance float64
	l.spread = max(firmness*l.latest*l.latest, math.SmallestNonzeroFloat32)
	for _, d := range days {
		x := d.Latest - l.latest
		l.spread, covariance = l.spread+x*x, covariance+x*(d.Window-d.outset()-(l.window-l.outset))
	}
	l.slope = covariance / l.spread
	return l
}

// UsualKW is the earlier days' mean load in the window.
func (l Line) UsualKW() float64 { return l.window }

// KW predicts a day's Window from its other loads.
func (l Line) KW(d Day) float64 {
	return max(0, l.window+d.outset()-l.outset+l.slope*(d.Latest-l.latest))
}

// MarginKW is the half-width of a 95% interval about KW. It comes from the errors made in
// predicting each earlier day from the others, and grows as the day differs from them.
// The middle of the window lies ahead of the end of Latest by some time.
func (l Line) MarginKW(d Day, ahead time.Duration) float64 {
	var variance float64
	for i, left := range l.days {
		miss := Fit(slices.Delete(slices.Clone(l.days), i, i+1)).KW(left) - left.Window
		variance += miss * miss / float64(len(l.days))
	}
	step := l.KW(d) - l.window
	if step > 0 && l.window > 0 {
		variance *= 1 + step/l.window // a larger load strays further
	}
	return math.Hypot(Student95(float64(len(l.days)-1))*math.Sqrt(variance), stepDoubt*math.Sqrt(max(1, ahead.Hours()))*step)
}

// Student95 is the 97.5th percentile of Student's t, within 0.01 from four degrees of freedom up.
func Student95(freedom float64) float64 {
	return 1.96 + (2.372+(2.823+2.556/freedom)/freedom)/freedom
}

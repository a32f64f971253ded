package demand

import (
	"math"

	"github.com/kingfleet/kingfleet/internal/service/demand/internal/forecast"
)

const (
	// minMeasured is the fewest control devices from which a figure is given.
	minMeasured = 20

	// minCoverage is the share of the callable devices whose readings a figure needs.
	minCoverage = 0.8
)

// A trial compares, over one span, all the callable devices with the control
// group. It counts those that were never called or said no, as chance alone
// must decide which side a device is on.
type trial struct {
	span
	callable sums
	control  peers
}

func (t *trial) covers(callable int) bool {
	return t.callable.n > 0 && t.callable.n >= minCoverage*float64(callable)
}

// counterfactual predicts what the measured callable devices would have drawn
// with no event, and gives the half-width of a 95% interval. The control group
// says how load follows from the reference hour's; the interval holds both the
// error in that line, and the callable devices' own scatter about it.
func (t *trial) counterfactual() (kw, halfWidthKW float64, known bool) {
	n := t.callable.n
	if t.control.n < minMeasured || n == 0 {
		return 0, 0, false
	}
	c, _ := t.control.trusted()
	spreadX, spreadXY, spreadY := c.xx-c.x*c.x/c.n, c.xy-c.x*c.y/c.n, c.yy-c.y*c.y/c.n
	gap := t.callable.x/n - c.x/c.n
	var slope, leverage float64
	if spreadX > 1e-9*c.xx { // or else the devices were all alike
		slope, leverage = spreadXY/spreadX, gap*gap/spreadX
	}
	freedom := c.n - 2
	scatter := max(0, spreadY-slope*spreadXY) / freedom
	return n * (c.y/c.n + slope*gap), forecast.Student95(freedom) * n * math.Sqrt(scatter*(1/c.n+1/n+leverage)), true
}

package demand

import (
	"cmp"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	referenceLength = time.Hour

	// A unit cycles, so less than this of its readings says little about it alone.
	reliableAfter = 30 * time.Minute

	// idleKW is the mean load below which a unit has nothing to give.
	idleKW = 0.05
)

// A habit is how a device ran in the reference hour, before the event touched it.
type habit struct {
	usualKW  float64
	peakKW   float64 // 0 if it has no rating and never drew anything
	reliable bool
}

func referenceHour(e *fleet.Event) span { return hourBefore(e.PlannedAt) }

func hourBefore(at time.Time) span { return span{at.Add(-referenceLength), at} }

func habitOf(t *trace, hour span) (h habit, known bool) {
	d := t.draw(hour)
	h = habit{usualKW: d.meanKW, peakKW: d.peakKW, reliable: d.covered >= reliableAfter}
	if h.peakKW < idleKW {
		h.peakKW = max(h.peakKW, t.device.RatedKW)
	}
	return h, d.covered > 0
}

func (h habit) idle() bool { return h.reliable && h.usualKW < idleKW }

// cappedKW is the most that the unit draws under a duty cap.
func (h habit) cappedKW(dutyPercent float64) float64 { return h.peakKW * dutyPercent / 100 }

// gainKW is what a duty cap is expected to take off the unit's load.
func (h habit) gainKW(dutyPercent float64) float64 { return max(0, h.usualKW-h.cappedKW(dutyPercent)) }

// A mean is a running, weighted average. It is 0 while it is empty.
type mean struct{ sum, count float64 }

func (m *mean) add(value, weight float64) { m.sum, m.count = m.sum+weight*value, m.count+weight }

func (m mean) value() float64 { return m.sum / cmp.Or(m.count, 1) }

// A habitMean is the habit of a typical device.
type habitMean struct{ usual, peak mean }

func (m *habitMean) add(h habit, weight float64) {
	m.usual.add(h.usualKW, weight)
	if h.peakKW > 0 {
		m.peak.add(h.peakKW, weight)
	}
}

func (m habitMean) value() habit { return habit{usualKW: m.usual.value(), peakKW: m.peak.value()} }

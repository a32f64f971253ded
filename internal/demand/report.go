package demand

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// windowsBefore is how many windows a report shows ahead of any pre-cooling.
const windowsBefore = 4

// A reportCache holds the latest report of a running event. Its lock has many
// viewers wait for one scan of the readings.
type reportCache struct {
	sync.Mutex
	version uint64
	report  fleet.EventReport
}

// Report returns the stored report of a finished event, or else the figures so far.
func (s *Service) Report(ctx context.Context, id string) (fleet.EventReport, error) {
	event, err := s.config.Events.Event(ctx, id)
	if err != nil {
		return fleet.EventReport{}, err
	}
	if !event.Open() {
		return s.config.Events.EventReport(ctx, id)
	}

	cache := &s.reports
	cache.Lock()
	defer cache.Unlock()
	now := s.config.Now().UTC()
	if cache.report.EventID == id && cache.version == event.Version && now.Sub(cache.report.AsOf) < pace(&event) {
		return cache.report, nil
	}
	a, err := s.answersTo(ctx, &event)
	if err != nil {
		return fleet.EventReport{}, err
	}
	report, err := s.measure(ctx, &event, a, now)
	if err == nil {
		cache.version, cache.report = event.Version, report
	}
	return report, err
}

func (s *Service) measure(ctx context.Context, e *fleet.Event, a answers, now time.Time) (fleet.EventReport, error) {
	stints := stintsOf(e)
	r := fleet.EventReport{
		EventID: e.ID, AsOf: now, Final: !e.Open(), ReduceKW: e.ReduceKW,
		Called: len(stints), Accepted: int(a.accepted.GetCardinality()), OptOuts: int(a.declined.GetCardinality()), Control: e.Control.Count(),
		Notes: []string{}, Hottest: []fleet.IndoorPeak{}, NoEffect: []fleet.NoEffect{}, Series: []fleet.EventWindow{},
	}
	if !e.Planned() {
		r.Notes = append(r.Notes, "No device has been called. They are chosen five minutes before the event first acts, from those that are online and cooling.")
		return r, nil
	}

	until := earlier(now, e.ClosesAt())
	spans := windowsOf(e, s.config.Window, until)
	windows := len(spans)
	if shed := (span{e.StartsAt, earlier(until, e.ShedEnd())}); shed.length() > 0 {
		spans = append(spans, shed)
	}
	trials := make([]trial, len(spans))
	for i := range trials {
		trials[i].span = spans[i]
	}

	var found findings
	err := s.scan(ctx, e.Roster(), span{earlier(spans[0].from, referenceHour(e).from), until}, func(t trace) {
		device := t.device.Number
		habit, _ := habitOf(e, t)
		inControl := e.Control.Bitmap().Contains(device)
		for i := range trials {
			if kw, known := t.load(spans[i]); known && inControl {
				trials[i].control.add(habit.usualKW, kw)
			} else if known {
				trials[i].callable.add(habit.usualKW, kw)
			}
		}
		if a.accepted.Contains(device) {
			found.examine(e, t, habit, stints[device], until)
		}
	})
	if err != nil {
		return r, err
	}
	found.addTo(&r)
	b, err := s.baselineFor(ctx, e, spans)
	if err != nil {
		return r, err
	}

	for i := range windows {
		r.Series = append(r.Series, showWindow(e, &trials[i], b, i))
	}
	r.Rebound = reboundIn(r.Series, e.ShedEnd())
	if len(trials) == windows {
		r.Notes = append(r.Notes, "No shed has begun, so there is nothing to measure.")
	} else {
		summarize(&r, e, &trials[windows], b, windows)
	}
	return r, nil
}

// windowsOf counts windows from the start, and anew from the shed's end, so that none straddles either.
func windowsOf(e *fleet.Event, length time.Duration, until time.Time) (windows []span) {
	first := e.StartsAt.Add(-(time.Duration(e.Precool) + length - 1).Truncate(length) - windowsBefore*length)
	for first.Compare(until) >= 0 {
		first = first.Add(-length)
	}
	for _, part := range []span{{first, earlier(until, e.ShedEnd())}, {e.ShedEnd(), until}} {
		for from := part.from; from.Before(part.to); from = from.Add(length) {
			windows = append(windows, span{from, earlier(from.Add(length), part.to)})
		}
	}
	return windows
}

func showWindow(e *fleet.Event, t *trial, b *baseline, i int) fleet.EventWindow {
	w := fleet.EventWindow{Start: t.from, End: t.to, Phase: e.Phase(t.from)}
	if !t.covers(e.Callable.Count()) {
		return w
	}
	w.LoadKW = new(round(t.callable.y))
	if b != nil {
		w.BaselineKW = new(round(b.kw[i] * t.callable.n))
	}
	if controlKW, halfWidth, known := t.counterfactual(); known {
		kw, hours := controlKW-t.callable.y, t.length().Hours()
		w.ControlKW = new(round(controlKW))
		w.DeliveredKW, w.DeliveredKWh = new(round(kw)), new(round(kw*hours))
		w.LowKW, w.LowKWh = new(round(kw-halfWidth)), new(round((kw-halfWidth)*hours))
		w.HighKW, w.HighKWh = new(round(kw+halfWidth)), new(round((kw+halfWidth)*hours))
	}
	return w
}

// summarize gives the figures for the whole shed, or says why it cannot.
func summarize(r *fleet.EventReport, e *fleet.Event, t *trial, b *baseline, i int) {
	note := func(format string, args ...any) { r.Notes = append(r.Notes, fmt.Sprintf(format, args...)) }
	whole := showWindow(e, t, b, i)
	r.Reduction = whole.Reduction
	switch {
	case whole.LoadKW == nil:
		note("Only %.0f of the %d devices have readings for the shed, which is too few for any figure.", t.callable.n, e.Callable.Count())
		return
	case e.Control.Count() == 0:
		note("The event has no control group, and so no measured figure: an emergency holds nobody back, nor does an event with under %d eligible devices.", minPoolForControl)
	case whole.DeliveredKW == nil:
		note("Only %.0f devices of the control group have readings for the shed; a figure needs %d.", t.control.n, minMeasured)
	}
	if b == nil {
		note("There is no baseline: fewer than %d like days without an event have readings.", minLikeDays)
		return
	}
	if b.strained {
		note("Today differs from the baseline's days by more than the %.0f%% that it may be adjusted, so its figure may be far off.", 100*maxAdjustment)
	}
	kw := *whole.BaselineKW - *whole.LoadKW
	r.Baseline = &fleet.Baseline{Days: b.days, Adjustment: round(b.adjustment), DeliveredKW: round(kw), DeliveredKWh: round(kw * t.length().Hours())}
}

// reboundIn returns nil if no window after the shed has a figure.
func reboundIn(series []fleet.EventWindow, shedEnd time.Time) *fleet.Rebound {
	after := slices.DeleteFunc(slices.Clone(series), func(w fleet.EventWindow) bool { return w.Start.Before(shedEnd) || w.DeliveredKW == nil })
	if len(after) == 0 {
		return nil
	}
	rebound := &fleet.Rebound{PeakAt: shedEnd}
	for _, w := range after {
		rebound.KWh = round(rebound.KWh + max(0, -*w.DeliveredKWh))
		if -*w.DeliveredKW > rebound.PeakKW {
			rebound.PeakKW, rebound.PeakAt = -*w.DeliveredKW, w.Start
		}
	}
	return rebound
}

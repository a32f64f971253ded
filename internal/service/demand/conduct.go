package demand

import (
	"context"
	"math"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
	"github.com/kingfleet/kingfleet/internal/store"
)

// minEnlistment keeps a growing event's control group from being rounded away.
const minEnlistment = 20

// advance does whatever is due for one event, in one commit.
func (s *Service) advance(ctx context.Context, lease fleet.Lease, stored event.Event) error {
	m := &move{
		EventChange: store.EventChange{Event: stored, Lease: &lease, Withdraw: roaring.New()},
		now:         s.config.Now().UTC(), stored: len(stored.Calls), passed: make(map[event.Exclusion]int),
	}
	e, now := &m.Event, m.now
	var err error
	switch {
	case !now.Before(e.ClosesAt()):
		err = s.finish(ctx, m)
	case e.OnHold, e.Over(now), now.Before(planningTime(e)), now.Before(e.SteeredAt.Add(pace(e))):
		return nil
	case len(e.Calls) == 0:
		err = s.begin(ctx, m)
	default:
		err = s.correct(ctx, m)
	}
	if err != nil {
		return err
	}
	return s.commit(ctx, m)
}

// begin chooses the event's devices and makes its first calls. If no device has
// anything to give, it is tried again at the event's pace.
func (s *Service) begin(ctx context.Context, m *move) error {
	e := &m.Event
	e.PlannedAt, e.SteeredAt = m.now, m.now
	if _, err := s.config.Registry.Sync(ctx); err != nil {
		return err
	}
	h, err := s.historyFor(ctx, e)
	if err != nil {
		return err
	}
	pool, err := s.survey(ctx, h, m.now, surveySize(e))
	if err != nil {
		return err
	}
	p := planFor(e, pool)
	if p.first == 0 {
		e.PlannedAt = time.Time{}
		return nil
	}
	e.DutyPercent, e.CalledUntil = p.dutyPercent, e.EndsAt
	callable := m.enlist(pool, p.callable, p.control)

	precool := span{fleet.Later(m.now, firstAction(e)), e.StartsAt}
	first, shed := callable[:p.first], span{fleet.Later(m.now, e.StartsAt), e.EndsAt}
	if precool.length() > 0 {
		// Pre-cooled homes draw nothing at first, so fewer are needed until they have warmed.
		first = first[:upTo(p.first, e.ReduceKW/pool.present.usualKW)]
		m.stagger(event.CallToPrecool, first, precool)
		m.call(event.CallToShed, roaring.BitmapOf(first...), shed)
	} else {
		m.stagger(event.CallToShed, first, shed)
	}
	return s.notePassed(ctx, m, h, roaring.BitmapOf(first...), shed)
}

// correct brings a running event back to its terms.
func (s *Service) correct(ctx context.Context, m *move) error {
	e := &m.Event
	a, err := s.answersTo(ctx, e)
	if err != nil {
		return err
	}
	m.Withdraw.Or(roaring.AndNot(a.optedOut, e.Declined.Bitmap())) // from any pre-cooling; the store has ended their sheds
	m.excuse(roaring.AndNot(a.torn(), e.Called(event.CallToRelease)))
	e.Declined, e.SteeredAt = fleet.SetOf(a.declined), m.now
	switch {
	case e.CalledUntil.Before(e.EndsAt):
		return s.extend(ctx, m, a)
	case m.now.Before(e.StartsAt):
		return nil
	}

	others, err := s.othersOn(ctx, e, e.Participants())
	if err != nil {
		return err
	}
	v, err := s.observe(ctx, e, a, others, m.now)
	if err != nil {
		return err
	}
	c := steer(e, v)
	e.Estimate(round(c.estimatedKW))
	if e.EndsAt.Sub(m.now) < 3*ramp(e) {
		return nil // too late for any change to tell
	}
	m.release(c.release)
	if c.shortKW == 0 {
		return nil
	}

	if v.typical.gainKW(e.DutyPercent) > 0 {
		called, err := s.callReserves(ctx, m, others, upTo(math.MaxInt32, c.shortKW/v.typical.firstGainKW(e.DutyPercent)))
		if err != nil || called > 0 {
			return err
		}
	}
	curtailed := roaring.AndNot(m.curtailed(a), others.rivals(e, span{m.now, e.EndsAt})) // a newer shed would take the place of theirs
	if e.DutyPercent > 0 && !curtailed.IsEmpty() && !deepenedLately(e, m.now) {
		e.DutyPercent = deeperDuty(e, v.typical, int(curtailed.GetCardinality()), c.shortKW)
		m.call(event.CallToRenew, curtailed, span{m.now, e.EndsAt})
	}
	return nil
}

// extend carries on to the event's new end with the homes whose limits allow it.
func (s *Service) extend(ctx context.Context, m *move, a answers) error {
	e := &m.Event
	h, err := s.historyFor(ctx, e)
	if err != nil {
		return err
	}
	curtailed, added := roaring.And(m.curtailed(a), s.config.Registry.Enrolled()), span{fleet.Later(m.now, e.CalledUntil), e.EndsAt}
	bars, err := s.barsOn(ctx, h, curtailed, added)
	if err != nil {
		return err
	}
	allowed, _ := bars.sift(curtailed)
	m.call(event.CallToRenew, allowed, added)
	e.CalledUntil = e.EndsAt
	return s.notePassed(ctx, m, h, allowed, added)
}

// callReserves calls up to count more devices, and enlists more of the target if the reserves run out.
func (s *Service) callReserves(ctx context.Context, m *move, others curtailments, count int) (called int, err error) {
	e := &m.Event
	h, err := s.historyFor(ctx, e)
	if err != nil {
		return 0, err
	}
	uncalled := roaring.AndNot(e.Callable.Bitmap(), e.Called(event.CallToShed))
	available, _, err := s.available(ctx, h, others, uncalled, m.now)
	if err != nil {
		return 0, err
	}
	reserves := h.inTurn(available)

	if missing := count - len(reserves); missing > 0 {
		pool, err := s.survey(ctx, h, m.now, surveySize(e))
		if err != nil {
			return 0, err
		}
		chosen := upTo(len(pool.eligible), max(minEnlistment, float64(missing)*(1+reserveShare))*100/(100-e.ControlPercent))
		control := 0
		if e.Control.Count() > 0 {
			control = int(math.Round(float64(chosen) * e.ControlPercent / 100))
		}
		reserves = append(reserves, m.enlist(pool, chosen-control, control)...)
	}
	chosen, shed := roaring.BitmapOf(reserves[:min(count, len(reserves))]...), span{m.now, e.EndsAt}
	m.call(event.CallToShed, chosen, shed)
	return int(chosen.GetCardinality()), s.notePassed(ctx, m, h, chosen, shed)
}

// finish stores the final report, and frees the event's devices.
func (s *Service) finish(ctx context.Context, m *move) error {
	e := &m.Event
	a, err := s.answersTo(ctx, e)
	if err != nil {
		return err
	}
	e.Declined, e.FinishedAt = fleet.SetOf(a.declined), m.now
	report, err := s.measure(ctx, e, a, m.now)
	m.Report = &report
	delete(s.habits, e.ID)
	return err
}

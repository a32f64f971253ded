package retention

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
)

// A machine has a real store, and a clock that is off by some amount.
type machine struct {
	*testing.T
	*store.Store
	*Service
	off  time.Duration
	days []time.Time
}

func (m *machine) ReadingDays(context.Context, fleet.ScaleUnit) ([]time.Time, error) {
	return m.days, nil
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) start(off time.Duration) {
	m.off = off
	m.Service = New(m.Store, m, func() time.Time { return time.Now().Add(m.off) })
	m.must(m.Check(m.Context()))
}

func (m *machine) run(length time.Duration) {
	for range length / CheckInterval {
		time.Sleep(CheckInterval)
		m.must(m.Check(m.Context()))
	}
}

func (m *machine) want(off time.Duration, alerts int) {
	m.Helper()
	raised, err := m.ListAlerts(m.Context(), store.AlertQuery{Limit: 100})
	m.must(err)
	if got := time.Until(m.Now()); got != off || len(raised) != alerts {
		m.Errorf("retention's clock is off by %v, with %d alerts; want %v and %d", got, len(raised), off, alerts)
	}
}

func TestClockBelievesNoFarJump(t *testing.T) {
	for name, scenario := range map[string]func(m *machine){
		"starts that are 100 days ahead": func(m *machine) {
			m.start(0)
			for range 20 {
				m.start(100 * day)
				m.run(2 * CheckInterval)
			}
			m.want(0, 1)
			m.start(0)
			m.run(CheckInterval)
			m.want(0, 1)
		},
		"a jump while it runs, which is soon put right": func(m *machine) {
			m.start(0)
			m.off = 2 * day
			m.want(0, 0)
			m.start(2 * day)
			m.off = 0
			m.run(CheckInterval)
			m.want(0, 0)
		},
		"a start in the past": func(m *machine) {
			m.start(0)
			m.start(-3000 * day)
			m.want(-3000*day, 0)
			m.off = 0
			m.run(2 * CheckInterval)
			m.want(0, 0)
		},
		"a night's stop": func(m *machine) {
			m.start(0)
			time.Sleep(maxJump)
			m.start(0)
			m.want(0, 0)
		},
		"a winter's stop, which is believed after the probation": func(m *machine) {
			m.must(m.SaveClockMark(m.Context(), store.ClockMark{At: time.Now().Add(-100 * day), Doubted: probation - 5*CheckInterval}))
			m.start(0)
			m.run(5 * CheckInterval)
			m.want(-100*day, 0)
			m.run(CheckInterval)
			m.want(0, 0)
		},
		"a first start on readings of an earlier format": func(m *machine) {
			m.days = []time.Time{time.Now().Add(-2 * day), time.Now().Add(-day)}
			m.start(100 * day)
			m.want(0, 0)
		},
		"a first start on an audit log of an earlier format": func(m *machine) {
			m.must(m.WriteAudit(store.WithAudit(m.Context(), access.AuditEntry{})))
			m.start(1000 * day)
			m.want(0, 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				core, err := bolt.Open(t.TempDir())
				m := &machine{T: t, Store: store.New(core)}
				m.must(err)
				defer core.Close()
				scenario(m)
			})
		})
	}
}

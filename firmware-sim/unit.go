package sim

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	agent "github.com/kingfleet/kingfleet/device-agent"
)

// A unit is the firmware of one air conditioner: a house wired to an agent.
type unit struct {
	agent *agent.Agent
	quirk quirk
	log   *slog.Logger

	firmware string

	mu           sync.Mutex
	house        House
	reported     Reading
	interval     time.Duration
	nextReport   time.Time
	configuredBy uint64  // the seq of the configure that set interval
	phase        float64 // spreads the fleet's reports over an interval
}

func newUnit(config Config, link agent.Config, q quirk) *unit {
	r := seeded(config.Seed, "firmware of "+link.ID)
	u := &unit{
		quirk: q,
		log:   config.Log.With("device", link.ID),
		house: NewHouse(config.Seed, link.ID, config.Weather, config.Start),
		phase: r.Float64(),

		firmware: config.Firmware[link.ID],
	}
	u.agent = agent.New(link)
	u.agent.HandleRepeatable("set_target", u.setTarget)
	u.agent.HandleRepeatable("set_mode", u.setMode)
	u.agent.HandleRepeatable("report_state", u.reportState)
	u.agent.HandleRepeatable("configure", u.configure)
	u.agent.HandleTimed("shed", timed(u, (*House).BeginShed, (*House).EndShed))
	u.agent.HandleTimed("precool", timed(u, (*House).BeginPrecool, (*House).EndPrecool))
	u.setInterval(config.ReportInterval)
	u.report()
	return u
}

func (u *unit) step(d time.Duration, outdoorC float64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.house.Step(d, outdoorC)
	if late := time.Since(u.nextReport); late >= 0 {
		u.nextReport = u.nextReport.Add(late.Truncate(u.interval) + u.interval)
		u.report()
	} else if u.house.state() != u.reported.State {
		u.report()
	}
}

func (u *unit) report() {
	u.reported = u.house.Reading()
	reading := struct {
		Reading
		Firmware string `json:"firmware,omitempty"`
	}{u.reported, u.firmware}
	if err := u.agent.Report(reading); err != nil {
		u.log.Warn("dropped a reading", "error", err)
	}
}

// adjust changes the house, and reports any difference at once.
func (u *unit) adjust(change func(*House) error) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	before := u.house.Reading()
	err := change(&u.house)
	if u.house.Reading() != before {
		u.report()
	}
	return err
}

func (u *unit) setTarget(_ context.Context, cmd agent.Command) (any, error) {
	var params struct {
		TargetC float64 `json:"target_c"`
	}
	if err := cmd.Decode(&params); err != nil {
		return nil, err
	}
	return nil, u.adjust(func(h *House) error { return h.SetTarget(params.TargetC) })
}

func (u *unit) setMode(_ context.Context, cmd agent.Command) (any, error) {
	var params struct {
		Mode Mode `json:"mode"`
	}
	if err := cmd.Decode(&params); err != nil {
		return nil, err
	}
	return nil, u.adjust(func(h *House) error { return h.SetMode(params.Mode) })
}

func (u *unit) reportState(context.Context, agent.Command) (any, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.report()
	return u.reported, nil
}

func (u *unit) configure(_ context.Context, cmd agent.Command) (any, error) {
	var params struct {
		ReportInterval string `json:"report_interval"`
	}
	if err := cmd.Decode(&params); err != nil || params.ReportInterval == "" {
		return nil, err
	}
	interval, err := time.ParseDuration(params.ReportInterval)
	if err != nil {
		return nil, fmt.Errorf("report_interval is %q; give a duration such as 10m", params.ReportInterval)
	}
	if err := checkReportInterval(interval); err != nil {
		return nil, err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	// An older command may arrive after a newer one, or be scheduled for later.
	if cmd.Seq >= u.configuredBy || !cmd.StartsAt.IsZero() {
		u.configuredBy = max(u.configuredBy, cmd.Seq)
		u.setInterval(interval)
	}
	return nil, nil
}

func checkReportInterval(d time.Duration) error {
	if d < tick {
		return fmt.Errorf("the report interval is %s; give %s or more", d, tick)
	}
	return nil
}

func (u *unit) setInterval(d time.Duration) {
	u.interval, u.nextReport = d, time.Now().Add(time.Duration(u.phase*float64(d)))
}

// timed handles a command that lays something over the resident's settings for a while.
func timed[P interface{ check() error }](u *unit, begin func(*House, P) error, end func(*House)) agent.Timed {
	return agent.Timed{
		Accept: func(_ context.Context, cmd agent.Command) error {
			if u.quirk == declining {
				return agent.Decline("the resident has opted out")
			}
			var params P
			if err := cmd.Decode(&params); err != nil {
				return err
			}
			return params.check()
		},
		Begin: func(_ context.Context, cmd agent.Command) {
			// Only a command that Accept has passed gets here, so neither call fails.
			var params P
			if u.quirk != faulty && cmd.Decode(&params) == nil {
				_ = u.adjust(func(h *House) error { return begin(h, params) })
			}
		},
		End: func(context.Context, agent.Command) {
			_ = u.adjust(func(h *House) error { end(h); return nil })
		},
	}
}

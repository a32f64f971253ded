package scheduler

import (
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

func TestScriptReadsADevicesStateAndHistory(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("a")
	now := time.Now()
	earlier := now.Add(-time.Minute)
	s.ok(s.readings.AppendReadings(t.Context(), 0, []reading.Reading{
		{Device: 1, Time: now, ReceivedAt: now, Fields: `"temperature":"31","humidity":900`},
		{Device: 1, Time: earlier, ReceivedAt: now, Fields: `"temperature":25,"firmware":"2.10"`},
	}))
	run := must(s.jobs.RunNow(t.Context(), operator, s.create(never, scripted(`
		d, silent := fleet.Device("ac-1"), fleet.Device("ac-0")
		from, to := time.Now().Add(-time.Hour), time.Now()
		history := d.Readings(from, to)
		return []any{d.State(), d.ReportedAt("temperature").Sub(d.ReportedAt("firmware")).String(), len(history), history[0].Float("temperature"),
			d.Info().LastSeen.IsZero(), silent.State(), len(silent.Readings(from, to)), silent.Info().LastSeen.IsZero()}`)), nil))
	run = s.await(run.ID, func(run job.Run) bool { return !run.Status.Open() })
	s.equal("outcome", run.Error+string(run.Result), `[{"firmware":"2.10","implausible":["humidity"],"temperature":31},"1m0s",2,25,false,{},0,true]`)
}

package rollup

import (
	"context"
	"math"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

// trendPoints is about how many points a trend has at most.
const trendPoints = 360

type trendQuery struct {
	api.Group
	Hours int `query:"hours" default:"24" minimum:"1" maximum:"744" doc:"How far back to go."`
}

func (r routes) trend(ctx context.Context, by access.Caller, in *trendQuery) (trend api.Trend, err error) {
	period := time.Duration(in.Hours) * time.Hour
	query := store.RollupQuery{From: time.Now().Add(-period), To: time.Now()}
	if query.Scope, query.Name, err = scopeOf(in.Group); err != nil {
		return trend, err
	}
	rollups, err := r.Rollup.Rollups(ctx, by, query)
	return thin(rollups, period/trendPoints), err
}

// thin averages the rollups of each step, which it first rounds up to whole windows.
func thin(rollups []reading.Rollup, step time.Duration) api.Trend {
	if len(rollups) > 0 {
		last := rollups[len(rollups)-1]
		window := last.End.Sub(last.Start)
		step = (step + window - 1) / window * window
	}
	trend := api.Trend{Step: fleet.Duration(step), Points: []api.TrendPoint{}}
	var load, temperature reading.Measure
	for i, rollup := range rollups {
		if rollup.PowerKW.Count > 0 && rollup.MissingUnits == 0 { // or an outage would look like a shed
			load.Merge(reading.Measure{Count: 1, Sum: rollup.PowerKW.Sum})
		}
		temperature.Merge(rollup.Temperature)
		if i+1 == len(rollups) || !rollups[i+1].Start.Truncate(step).Equal(rollup.Start.Truncate(step)) {
			trend.Points = append(trend.Points, api.TrendPoint{Time: rollup.End.UTC(), LoadKW: meanOf(load), Temperature: meanOf(temperature)})
			load, temperature = reading.Measure{}, reading.Measure{}
		}
	}
	return trend
}

func meanOf(m reading.Measure) *float64 {
	if m.Count == 0 {
		return nil
	}
	return new(math.Round(m.Mean()*100) / 100) // further digits would double the answer
}

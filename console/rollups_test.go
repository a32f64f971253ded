package console_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

func TestLoadFollowsTheLastStoredReadings(t *testing.T) {
	b := newBench(t)
	b.report(0, time.Now(), `[{"age":60,"power_kw":3.5},{"power_kw":0.25}]`)
	b.report(1, time.Now(), `{"power_kw":3}`)
	b.run([]scenario{
		{request: "GET /load", status: 200, has: has(`"scope":"fleet"`, `"sum":3.25`)},
		{request: "GET /load?feeder=f1", status: 200, has: has(`"sum":0.25`)},
		{request: "GET /load?neighborhood=nort", status: 404, has: has("check the name")},
		{request: "GET /load?neighborhood=north&feeder=f1", status: 422, has: has("keep one")},
	})
}

func TestRollupsArePagedOldestFirst(t *testing.T) {
	b := newBench(t)
	var batch store.RollupBatch
	for i := range int64(3) {
		start := time.Now().Truncate(time.Hour).Add(time.Duration(i-4) * time.Hour)
		batch.Rollups = append(batch.Rollups, reading.Rollup{
			Scope: reading.FeederScope, Name: "f1", Start: start, End: start.Add(time.Hour), Tally: reading.Tally{Devices: 10 + i},
		})
	}
	b.check(b.readings.SaveRollups(t.Context(), batch))
	first := must(api.Call[api.Page[api.Rollup]](t.Context(), b.Client, http.MethodGet, "/rollups?feeder=f1&limit=2", nil))
	b.run([]scenario{
		{request: "GET /rollups?feeder=f1&limit=2", status: 200, has: has(`"devices":10`, `"devices":11`), lacks: has(`"devices":12`)},
		{request: "GET /rollups?feeder=f1&limit=2&cursor=" + first.Next, status: 200, has: has(`"devices":12`, `"next":""`), lacks: has(`"devices":11`)},
		{request: "GET /rollups", status: 200, has: has(`"items":[]`)},
		{request: "GET /openapi.json", status: 200, has: has(`"mean"`)},
	})
}

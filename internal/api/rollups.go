package api

import (
	"context"
	"iter"
	"maps"
	"net/http"
	"net/url"

	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// A Group is a neighborhood, a feeder or, with neither, the fleet.
type Group struct {
	Neighborhood string `query:"neighborhood"`
	Feeder       string `query:"feeder"`
}

func (g Group) query() url.Values {
	return url.Values{"neighborhood": {g.Neighborhood}, "feeder": {g.Feeder}}
}

// Load sums up a group at this moment, from each device's last stored readings.
func (c *Client) Load(ctx context.Context, group Group) (reading.Rollup, error) {
	return Call[reading.Rollup](ctx, c, http.MethodGet, "/load?"+group.query().Encode(), nil)
}

// Rollups yields a group's closed windows that start in a period, oldest first.
func (c *Client) Rollups(ctx context.Context, group Group, period Period) iter.Seq2[reading.Rollup, error] {
	query := group.query()
	maps.Copy(query, period.query())
	return List[reading.Rollup](ctx, c, "/rollups", query)
}

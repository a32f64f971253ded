package api

import (
	"context"
	"encoding/json"
	"iter"
	"net/url"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// A Reading is a device's fields as it sent them, plus time and received_at.
type Reading map[string]json.RawMessage

// A RawReading is a Reading as the server writes it, with its fields in their order.
type RawReading struct{ json.RawMessage }

func ShowReading(r reading.Reading) RawReading {
	encoded, _ := r.MarshalJSON() // it only appends
	return RawReading{encoded}
}

// A Period runs from From until just before To.
type Period struct {
	From time.Time `query:"from" doc:"By default, a day before to."`
	To   time.Time `query:"to" doc:"Left out of the period. By default, now."`
}

func (p Period) query() url.Values {
	query := url.Values{}
	for name, at := range map[string]time.Time{"from": p.From, "to": p.To} {
		if !at.IsZero() {
			query.Set(name, at.UTC().Format(time.RFC3339Nano))
		}
	}
	return query
}

// Readings yields a device's readings, oldest first.
func (c *Client) Readings(ctx context.Context, id string, period Period) iter.Seq2[Reading, error] {
	return List[Reading](ctx, c, Path("/devices", id, "readings"), period.query())
}

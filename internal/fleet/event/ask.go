package event

import (
	"slices"
	"time"
)

// maxAsks lets a script change the longest event every minute.
const maxAsks = 1500

// An Ask is a reduction that was asked of an event, and stood until the next.
type Ask struct {
	At       time.Time `json:"at"`
	ReduceKW float64   `json:"reduce_kw"`
}

// Asks returns every reduction that has been asked of the event, oldest first.
func (e *Event) Asks() []Ask {
	if len(e.Changes) == 0 {
		return []Ask{{e.CreatedAt, e.ReduceKW}}
	}
	return e.Changes
}

// noteAsk is called before the terms change. Of too many asks it keeps the latest.
func (e *Event) noteAsk(kw float64, now time.Time) {
	if kw != e.ReduceKW {
		asks := append(slices.Clip(e.Asks()), Ask{now.UTC(), kw})
		e.Changes = asks[max(0, len(asks)-maxAsks):]
	}
}

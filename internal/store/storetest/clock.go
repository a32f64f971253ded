package storetest

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/store"
)

var clockPromises = promises{
	"ClockMarkIsTheLastThatWasSaved": func(f *fixture) {
		mark := must(f.store.ClockMark(f.ctx))(f)
		f.equal("the first mark", mark, store.ClockMark{})
		for _, want := range []store.ClockMark{{At: f.now}, {At: f.now.Add(time.Minute), Doubted: time.Hour}} {
			f.ok(f.store.SaveClockMark(f.ctx, want))
			mark = must(f.store.ClockMark(f.ctx))(f)
			f.equal("the mark", mark, want)
		}
	},
}

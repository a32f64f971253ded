package storetest

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/store"
)

var clockPromises = promises{
	"ClockMarkIsTheLastThatWasSaved": func(f *fixture) {
		mark, err := f.store.ClockMark(f.ctx)
		f.ok(err)
		f.equal("the first mark", mark, store.ClockMark{})
		for _, want := range []store.ClockMark{{At: f.now}, {At: f.now.Add(time.Minute), Doubted: time.Hour}} {
			f.ok(f.store.SaveClockMark(f.ctx, want))
			mark, err = f.store.ClockMark(f.ctx)
			f.ok(err)
			f.equal("the mark", mark, want)
		}
	},
}

package storetest

import (
	"errors"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

var brokerPromises = promises{
	"SessionIsReplacedWholeAndErased": func(f *fixture) {
		f.ok(f.store.SaveSessions(f.ctx, []store.Session{{Device: 2, State: []byte("other")}, {Device: 1, State: []byte("first")}}))
		latest := []store.Session{{Device: 1, State: []byte{0, 0xff}}}
		f.ok(f.store.SaveSessions(f.ctx, latest))
		f.ok(f.store.EraseTraces(f.ctx, roaring.BitmapOf(2)))
		f.equal("sessions", must(f.store.Sessions(f.ctx, numbers{1, 2, 3}))(f), latest)
	},

	"SpoolIsBoundedInBytesAndGivesEachUnitsOldestFirst": func(f *fixture) {
		add := func(unit fleet.ScaleUnit, data string) error {
			return f.store.AddToSpool(f.ctx, store.SpooledBatch{Unit: unit, Data: []byte(data)}, 10)
		}
		f.ok(errors.Join(add(1, "aa"), add(2, "zzzz"), add(1, "bb"), add(1, "cc")))
		f.equal("refused as full", errors.Is(add(3, "x"), store.ErrSpoolFull), true)

		for _, want := range []string{"aabb", "cc", ""} {
			batches := must(f.store.OldestInSpool(f.ctx, 1, 3))(f)
			var ids []int64
			var data []byte
			for _, batch := range batches {
				ids, data = append(ids, batch.ID), append(data, batch.Data...)
			}
			f.equal("oldest", string(data), want)
			f.ok(errors.Join(f.store.RemoveFromSpool(f.ctx, 1, ids), f.store.RemoveFromSpool(f.ctx, 1, ids)))
		}
		f.ok(add(3, "xxxxxx"))
		f.equal("sizes", must(f.store.SpoolSizes(f.ctx))(f), map[fleet.ScaleUnit]int64{2: 4, 3: 6})
	},
}

package bolt

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// shedEntry is a command's place among those that ShedsBefore lists, or nil.
func shedEntry(r *fleet.Record) []byte {
	if r.SentBy.Kind == fleet.ByEvent || !slices.Contains([]string{fleet.Shed, fleet.Restore, fleet.Cancel}, r.Name) {
		return nil
	}
	return byShedEnd.prefix(timeKey(r.SendUntil(true))...)
}

func (s *Store) ShedsBefore(_ context.Context, last *fleet.Record, limit int) ([]*fleet.Record, error) {
	before := byShedEnd.prefix(key64(uint64(math.MaxUint64))...)
	if last != nil {
		before = slices.Concat(shedEntry(last), key64(last.Seq))
	}
	return read(s, func(tx *commandTx) (page []*fleet.Record, err error) {
		c := tx.Bucket(commandIndexBucket).Cursor()
		for k := seekBefore(c, before); bytes.HasPrefix(k, byShedEnd.prefix()) && len(page) < limit; k, _ = c.Prev() {
			record, err := tx.load(fleet.Seq(last64(k)))
			if err != nil {
				return nil, err
			}
			page = append(page, record)
		}
		return page, nil
	})
}

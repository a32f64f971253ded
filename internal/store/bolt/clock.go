package bolt

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/store"
)

var clockKey = []byte("clock") // in metaBucket

func (s *Store) ClockMark(context.Context) (store.ClockMark, error) {
	return read(s, func(tx *commandTx) (mark store.ClockMark, err error) {
		_, err = getJSON(tx.Bucket(metaBucket), clockKey, &mark)
		return mark, err
	})
}

func (s *Store) SaveClockMark(ctx context.Context, mark store.ClockMark) error {
	return s.write(ctx, func(tx *commandTx) error { return putJSON(tx.Bucket(metaBucket), clockKey, mark) })
}

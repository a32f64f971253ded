package bolt

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// indexedKey, in commandIndexBucket, says that it has every index. Format 1 lacked liveEmergencies and liveHeld.
var indexedKey = []byte("!2")

// completeIndexes enters the live commands in the indexes that an earlier version did not keep.
func (s *Store) completeIndexes() error {
	complete, err := read(s, func(tx *commandTx) (bool, error) { return tx.Bucket(commandIndexBucket).Get(indexedKey) != nil, nil })
	if complete || err != nil {
		return err
	}
	return s.write(context.Background(), func(tx *commandTx) error {
		for _, seq := range tx.seqs(byDueTime.prefix()) {
			record, err := tx.load(fleet.Seq(seq))
			if err != nil {
				return err
			}
			if !record.OnHold() && record.Priority != fleet.Emergency {
				continue
			}
			if err := tx.reindex(record.Seq, nil, changingEntries(record)); err != nil {
				return err
			}
		}
		return tx.Bucket(commandIndexBucket).Put(indexedKey, []byte{1})
	})
}

package bolt

import (
	"context"
	"errors"
	"slices"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// indexedKey, in commandIndexBucket, says that it has the indexes of format 2.
var indexedKey = []byte("!2")

// Format 1 lacked byTrait, liveEmergencies and liveHeld, and had this one.
const liveSheds index = 's'

// completeIndexes brings those of format 1 up to date. If it is interrupted, it begins again.
func (s *Store) completeIndexes() error {
	complete, err := read(s, func(tx *commandTx) (bool, error) { return tx.Bucket(commandIndexBucket).Get(indexedKey) != nil, nil })
	if complete || err != nil {
		return err
	}
	var before uint64
	return s.writeWhileMore(context.Background(), func(tx *commandTx) (more bool, err error) {
		done := 0
		for before = range descending(tx.Bucket(commandsBucket), nil, before) {
			if err := tx.upgradeEntries(command.Seq(before)); err != nil {
				return false, err
			}
			if done++; done == pruneBatch {
				return true, nil
			}
		}
		// Format 1 gave no setting back to a device that became exempt.
		exempt, err := tx.Exempt()
		if err != nil {
			return false, err
		}
		return false, errors.Join(tx.SaveOwed(exempt), tx.Bucket(commandIndexBucket).Put(indexedKey, []byte{1}))
	})
}

func (tx *commandTx) upgradeEntries(seq command.Seq) error {
	record, err := tx.load(seq)
	switch {
	case err != nil:
		return err
	case !record.Live():
		return tx.reindex(seq, nil, traitEntries(record))
	}
	return tx.reindex(seq, [][]byte{liveSheds.prefix()}, slices.Concat(traitEntries(record), changingEntries(record)))
}

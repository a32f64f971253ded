package bolt

import (
	"context"
	"errors"
	"slices"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

// indexedKey, in commandIndexBucket, says that it has the indexes of format 2.
var indexedKey = []byte("!2")

// Format 1 lacked byTrait, byCanceled, liveEmergencies, liveHeld and liveRollouts, and had this one.
const liveCurtailing index = 's'

// completeIndexes brings those of format 1 up to date. If it is interrupted, it begins again.
func (b *Backend) completeIndexes() error {
	ctx := context.Background()
	complete, err := read(ctx, b, func(tx *transaction) (bool, error) { return tx.Bucket(commandIndexBucket).Get(indexedKey) != nil, nil })
	for before := uint64(0); !complete && err == nil; {
		err = b.write(ctx, func(tx *transaction) error {
			done := 0
			for before = range descending(tx.Bucket(commandsBucket), nil, before) {
				if err := tx.upgradeEntries(command.Seq(before)); err != nil {
					return err
				}
				if done++; done == store.PruneBatch {
					return nil
				}
			}
			complete = true
			// Format 1 gave no setting back to a device that became exempt.
			exempt, err := tx.Exempt()
			if err != nil {
				return err
			}
			return errors.Join(tx.SaveOwed(exempt), tx.Bucket(commandIndexBucket).Put(indexedKey, []byte{1}))
		})
	}
	return err
}

func (tx *transaction) upgradeEntries(seq command.Seq) error {
	record, err := tx.load(seq)
	if err != nil {
		return err
	}
	if err := tx.reindex(seq, [][]byte{liveCurtailing.prefix()}, slices.Concat(fixedEntries(record), changingEntries(record))); err != nil {
		return err
	}
	if record.Replaces.ID == "" {
		return nil
	}
	// In format 1 only the replacement knew of the other.
	older, err := tx.ByID(record.Replaces.ID)
	if older == nil || err != nil {
		return err
	}
	older.Ending = record.AsReplacement()
	return tx.put(older)
}

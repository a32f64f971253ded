package bolt

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/store"
)

func (tx *transaction) PruneCommands(before time.Time) (more bool, err error) {
	const commandBytes = 4 * store.PruneBytes / store.PruneBatch // for its scattered entries in the index
	for room := store.PruneBytes; room > 0; {
		finished, err := tx.findBelow(byFinish, timeKey(before), 1)
		if len(finished) == 0 {
			return false, err
		}
		record := finished[0]
		seq := key64(record.Seq)
		remarks := tx.Bucket(remarksBucket).Cursor()
		for key, remark := remarks.Seek(seq); bytes.HasPrefix(key, seq); key, remark = remarks.Seek(seq) {
			if room <= 0 {
				return true, nil
			}
			room -= max(len(remark), store.PruneBytes/store.PruneBatch)
			if err := remarks.Delete(); err != nil {
				return false, err
			}
		}
		room -= max(record.Size(), commandBytes)
		err = errors.Join(
			tx.reindex(record.Seq, slices.Concat(fixedEntries(record), changingEntries(record)), nil),
			tx.Bucket(commandsBucket).Delete(seq),
			tx.Bucket(ledgersBucket).Delete(seq),
		)
		if err != nil {
			return false, err
		}
	}
	return true, nil
}

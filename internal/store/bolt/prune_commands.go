package bolt

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"
)

// One transaction removes at most so many things, and about so many bytes.
const (
	pruneBatch = 1000
	pruneBytes = 4 << 20
)

func (s *Store) PruneCommands(ctx context.Context, before time.Time) error {
	return s.writeWhileMore(ctx, func(tx *commandTx) (bool, error) { return tx.prune(before) })
}

// prune removes a command only after its remarks, which may take several transactions.
func (tx *commandTx) prune(before time.Time) (more bool, err error) {
	const commandBytes = 4 * pruneBytes / pruneBatch // for its scattered entries in the index
	for room := pruneBytes; room > 0; {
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
			room -= max(len(remark), pruneBytes/pruneBatch)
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

package bolt

import (
	"context"
	"fmt"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

func (s *Store) RecordReceipts(ctx context.Context, receipts []command.Receipt, now time.Time) ([]command.Receipt, error) {
	batch := commandtx.NewReceipts(receipts)
	err := s.writeWhileMore(ctx, func(tx *commandTx) (bool, error) { return batch.Enter(receiptTx{tx}, now) })
	return batch.Strays, err
}

// A receiptTx reads commands abridged.
type receiptTx struct{ *commandTx }

func (tx receiptTx) ByID(id string) (*command.Record, error) {
	found, err := tx.find(byID.text(id))
	switch {
	case err != nil: // the command does not decode, and never will
		return nil, fmt.Errorf("%w: %w", store.ErrUnstorable, err)
	case len(found) == 0:
		return nil, nil
	}
	return found[0], nil
}

func (s *Store) FirstRemarks(_ context.Context, cmd command.Seq, devices []fleet.DeviceNumber) ([]command.Remark, error) {
	return read(s, func(tx *commandTx) (remarks []command.Remark, err error) {
		for size := 0; len(remarks) < len(devices) && size < store.RemarkBytes; {
			var remark command.Remark
			if _, err := getJSON(tx.Bucket(remarksBucket), remarkKey(cmd, devices[len(remarks)]), &remark); err != nil {
				return nil, err
			}
			remarks, size = append(remarks, remark), size+remark.Size()
		}
		return remarks, nil
	})
}

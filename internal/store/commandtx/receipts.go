package commandtx

import (
	"maps"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// RecordReceipts enters receipts with one write for each command, and returns
// the replies that name no command addressed to their device.
func RecordReceipts(tx Tx, receipts []fleet.Receipt, now time.Time) (strays []fleet.Receipt, err error) {
	leases := make(map[fleet.Lease]bool)
	byCommand := make(map[string][]*fleet.Receipt)
	for i := range receipts {
		receipt := &receipts[i]
		leases[receipt.Lease] = true
		byCommand[receipt.CommandID] = append(byCommand[receipt.CommandID], receipt)
	}
	if err := tx.CheckLeases(slices.Collect(maps.Keys(leases))); err != nil {
		return nil, err
	}

	for _, id := range slices.Sorted(maps.Keys(byCommand)) {
		record, err := tx.ByID(id)
		if err != nil {
			return nil, err
		}
		for _, receipt := range byCommand[id] {
			if receipt.State.IsReply() && (record == nil || !record.Ledger.Addresses(receipt.Device)) {
				strays = append(strays, *receipt)
			}
		}
		if record == nil {
			continue
		}
		if err := enter(tx, record, byCommand[id], now); err != nil {
			return nil, err
		}
	}
	return strays, nil
}

func enter(tx Tx, record *fleet.Record, receipts []*fleet.Receipt, now time.Time) error {
	changed := false
	remarks := make(map[fleet.DeviceNumber]fleet.Remark)
	for _, receipt := range receipts {
		before, _ := record.Ledger.StateOf(receipt.Device)
		if !record.Ledger.Apply(receipt.Device, receipt.State) {
			continue
		}
		changed = true
		// A bare first reply, the usual kind, costs no row. A bare repeat keeps what was said.
		if !receipt.Remark.Empty() || before.IsReply() && before != receipt.State {
			remarks[receipt.Device] = receipt.Remark
		}
	}
	if !changed {
		return nil
	}
	record.Finish(now)
	if err := tx.Update(record); err != nil || len(remarks) == 0 {
		return err
	}
	return tx.SaveRemarks(record.Seq, remarks)
}

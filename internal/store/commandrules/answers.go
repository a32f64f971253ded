package commandrules

import (
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/devicetype"
)

// AlertCancelDeclined is raised when devices will not give up a command that was withdrawn.
const AlertCancelDeclined alert.Kind = "cancel_declined"

// answers are the devices that a batch of receipts has heard from, about a command that has consequences beyond itself.
type answers struct {
	to       *command.Record
	receipts []*command.Receipt
}

// consequential reports whether receipts for a command may change more than its own ledger.
func consequential(r *command.Record) bool {
	return r.Cancels() || !r.Replaces.ActiveUntil.IsZero() || r.Releases() || r.Trait() == devicetype.Lasting && r.Imposed()
}

// from returns the devices that gave any of some receipts.
func (a answers) from(states ...command.DeliveryState) *roaring.Bitmap {
	devices := roaring.New()
	for _, receipt := range a.receipts {
		if slices.Contains(states, receipt.State) && a.to.Ledger.Addresses(receipt.Device) {
			devices.Add(receipt.Device)
		}
	}
	return devices
}

// followAnswers does what follows from receipts, once they are all entered.
func followAnswers(tx Tx, all []answers, now time.Time) error {
	var withdrawn []string
	for _, a := range all {
		if id := a.to.Withdraws(); id != "" {
			withdrawn = append(withdrawn, id)
		}
		if err := followAcceptances(tx, a, now); err != nil {
			return err
		}
	}
	if len(withdrawn) == 0 {
		return nil
	}
	if err := tx.Preload(withdrawn); err != nil {
		return err
	}
	for _, a := range all {
		if err := followWithdrawal(tx, a, now); err != nil {
			return err
		}
	}
	return nil
}

func followAcceptances(tx Tx, a answers, now time.Time) error {
	switch record := a.to; {
	case record.Releases() && record.Live(): // it has taken the others' place, which is all that it is for
		return withdraw(tx, record, a.from(command.Running, command.Succeeded), byServer(now), 0)
	case record.Trait() == devicetype.Lasting:
		late := roaring.And(a.from(command.Succeeded), record.Ledger.Withdrawn())
		if late.IsEmpty() {
			return nil
		}
		exempt, err := tx.Exempt()
		if err != nil {
			return err
		}
		return owe(tx, roaring.And(late, exempt))
	}
	return nil
}

// followWithdrawal enters on a command who has heard of its cancel or its replacement, and who declines.
func followWithdrawal(tx Tx, a answers, now time.Time) error {
	id := a.to.Withdraws()
	if id == "" {
		return nil
	}
	original, err := tx.ByID(id)
	if original == nil {
		return err
	}
	insisting := roaring.New()
	if a.to.Cancels() {
		insisting = original.Insist(a.from(command.Failed, command.Declined))
	}
	heard := original.Heard(a.from(command.Delivered, command.Running, command.Succeeded, command.Failed, command.Declined), a.to.CreatedAt, now)
	if !heard && insisting.IsEmpty() {
		return nil
	}
	if err := tx.Update(original); err != nil || insisting.IsEmpty() {
		return err
	}
	return tx.Raise(alert.Alert{Kind: AlertCancelDeclined, Command: id, About: "Cancel of " + original.Name}.Incident(now,
		"%d of its devices declined the cancel, and may still act on the command; its deliveries say which", original.Ledger.Insisting().GetCardinality()))
}

package mailbox

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// A timed letter stays in the mailbox of a device that has accepted it. That suits
// a subscription, which opens the mailbox once, but each poll would get it again.

// NoteAccepted takes in the acceptances that the store holds. Call it after Reload.
func (x *Index) NoteAccepted(records []*fleet.Record) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, record := range records {
		if letter, ok := x.byID[record.ID]; ok && letter.Timed() {
			letter.acceptances().Or(record.Ledger.In(fleet.Running, fleet.Succeeded))
		}
	}
}

// NoteReplies takes in the acceptances among receipts that have been stored.
func (x *Index) NoteReplies(receipts []fleet.Receipt) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for i := range receipts {
		if receipt := &receipts[i]; receipt.State.IsReply() {
			if letter, ok := x.byID[receipt.CommandID]; ok && letter.Timed() {
				letter.acceptances().Add(receipt.Device)
			}
		}
	}
}

// Accepted reports whether a device has replied to a letter that is still in its mailbox.
func (x *Index) Accepted(device fleet.DeviceNumber, letter *Letter) bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return letter.accepted != nil && letter.accepted.Contains(device)
}

func (l *Letter) acceptances() *roaring.Bitmap {
	if l.accepted == nil {
		l.accepted = roaring.New()
	}
	return l.accepted
}

package mailbox

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// IsOpen reports whether the box's letters are being sent.
func (b *Box) IsOpen() bool { return b.open }

// NewlyOverdue returns the transmissions whose PUBACK is overdue, each only the first time, and when they were made.
func (c *Dispatcher) NewlyOverdue(now time.Time) (overdue []Transmission, sentAt []time.Time) {
	if !c.Overdue(now) {
		return nil, nil
	}
	for _, id := range c.round.late {
		if f := c.round.flights[id]; !f.reported {
			f.reported = true
			c.round.flights[id] = f
			overdue = append(overdue, Transmission{Box: f.box, Letter: f.letter, PacketID: id})
			sentAt = append(sentAt, f.overdueAt.Add(-c.resendAfter))
		}
	}
	return overdue, sentAt
}

// Unanswered reports whether a letter still lacks a device's reply.
func (x *Index) Unanswered(device fleet.DeviceNumber, letter *Letter) bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return letter.mailing.Recipients.Contains(device) && !letter.mailing.Accepted.Contains(device)
}

package broker

import (
	"context"
	"sync"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/broker/internal/mailbox"
	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// fanOutStep is how many devices are offered a letter before an emergency may cut in.
const fanOutStep = 1024

// An offer is a letter on its way to the mailboxes of the devices that were online when it arrived.
type offer struct {
	letter  *mailbox.Letter
	devices roaring.ManyIntIterable
}

// offerQueue lets the feed be read on time, however long a broadcast takes. It holds
// no more letters than the index does.
type offerQueue struct {
	mu                  sync.Mutex
	emergencies, others []offer
	wakeup              background.Wakeup
}

func (b *Broker) queueOffers(arrivals []mailbox.Arrival) {
	q := &b.offers
	for _, arrival := range arrivals {
		online := b.clients.among(arrival.Devices)
		if online.IsEmpty() {
			continue
		}
		queue := &q.others
		if arrival.Letter.Priority == command.Emergency {
			queue = &q.emergencies
		}
		q.mu.Lock()
		*queue = append(*queue, offer{arrival.Letter, online.ManyIterator()})
		q.mu.Unlock()
		q.wakeup.Wake()
	}
}

// next fills step with devices, and returns their letter, or nil if none is waiting.
func (q *offerQueue) next(step []fleet.DeviceNumber) (*mailbox.Letter, []fleet.DeviceNumber) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, queue := range [...]*[]offer{&q.emergencies, &q.others} {
		for ; len(*queue) > 0; *queue = (*queue)[1:] {
			first := (*queue)[0]
			if count := first.devices.NextMany(step); count > 0 {
				return first.letter, step[:count]
			}
		}
		*queue = nil
	}
	return nil, nil
}

// fanOut offers new letters to their sessions until ctx ends.
func (b *Broker) fanOut(ctx context.Context) {
	step := make([]fleet.DeviceNumber, fanOutStep)
	sessions := make([]*session, 0, fanOutStep)
	for ctx.Err() == nil {
		letter, devices := b.offers.next(step)
		if letter == nil {
			b.offers.wakeup.Wait(ctx)
			continue
		}
		now := time.Now()
		for _, s := range b.clients.appendSessions(sessions, devices) {
			s.offer(letter, now)
		}
	}
}

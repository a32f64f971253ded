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

// A spread is a letter on its way to the mailboxes of the devices that were online when it arrived.
type spread struct {
	letter  *mailbox.Letter
	devices roaring.ManyIntIterable
}

// spreads lets the feed be read on time, however long a broadcast takes. It holds
// no more letters than the index does.
type spreads struct {
	mu                  sync.Mutex
	emergencies, others []spread
	news                background.Wakeup
}

func (b *Broker) spread(arrivals []mailbox.Arrival) {
	s := &b.spreads
	for _, arrival := range arrivals {
		online := b.roster.among(arrival.Devices)
		if online.IsEmpty() {
			continue
		}
		queue := &s.others
		if arrival.Letter.Priority == command.Emergency {
			queue = &s.emergencies
		}
		s.mu.Lock()
		*queue = append(*queue, spread{arrival.Letter, online.ManyIterator()})
		s.mu.Unlock()
		s.news.Wake()
	}
}

// next fills step with devices, and returns their letter, or nil if none is waiting.
func (s *spreads) next(step []fleet.DeviceNumber) (*mailbox.Letter, []fleet.DeviceNumber) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, queue := range [...]*[]spread{&s.emergencies, &s.others} {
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
		letter, devices := b.spreads.next(step)
		if letter == nil {
			b.spreads.news.Wait(ctx)
			continue
		}
		now := time.Now()
		for _, s := range b.roster.appendSessions(sessions, devices) {
			s.offer(letter, now)
		}
	}
}

package homestest

import (
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/broker/internal/mailbox"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/service"
	"github.com/kingfleet/kingfleet/internal/store"
)

// A server is a node without its sockets, on a clock that the test moves.
type server struct {
	*testing.T
	*service.All
	registry *registry.Registry
	open     func() (store.Backend, error)
	now      time.Time

	store   *store.Store
	letters *mailbox.Index
	read    fleet.Revision
}

func (s *server) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// restart keeps nothing but what is stored.
func (s *server) restart() {
	if s.store != nil {
		s.must(s.store.Close())
	}
	backend, err := s.open()
	s.must(err)
	s.store = store.New(backend)
	s.registry = registry.New(s.store)
	s.All = service.New(service.Config{Store: s.store, Registry: s.registry})
	s.Commands.Now = func() time.Time { return s.now }
	s.Devices.Now = s.Commands.Now
	s.must(s.Devices.SpreadExemptions(s.Context()))

	live, read, err := s.store.LiveCommands(s.Context())
	s.must(err)
	s.letters, s.read = mailbox.NewIndex(), read
	_, err = s.letters.Reload(live)
	s.must(err)
}

func (s *server) members(home string) *roaring.Bitmap {
	_, err := s.registry.Sync(s.Context())
	s.must(err)
	return s.registry.Members(device.Home{HousingUnit: home})
}

// serve gives the units that are online all that they are owed, and stores their replies.
func (s *server) serve(units []*unit, received func(*unit, *order)) {
	online := roaring.New()
	for _, u := range units {
		if u.online {
			online.Add(u.device.Number)
			u.behind = false
		}
	}
	s.must(s.store.SavePresence(s.Context(), "node", online, nil))
	s.must(s.store.ExpireCommands(s.Context(), s.now))
	for {
		changes, read, err := s.store.CommandChanges(s.Context(), s.read)
		s.must(err)
		_, err = s.letters.Apply(changes)
		s.must(err)
		s.read = read

		var replies []command.Receipt
		for _, u := range units {
			for _, o := range s.deliver(u) {
				received(u, o)
				replies = append(replies, command.Receipt{CommandID: o.ID, Device: u.device.Number, State: command.Succeeded})
			}
		}
		if replies == nil {
			return
		}
		_, err = s.store.RecordReceipts(s.Context(), replies, s.now)
		s.must(err)
		s.letters.Answered(replies)
	}
}

func (s *server) deliver(u *unit) (news []*order) {
	if !u.online {
		return nil
	}
	dispatcher := s.letters.NewDispatcher(mailbox.MaxWindow, time.Minute)
	dispatcher.Open(&mailbox.Box{Device: u.device}, false)
	for t, ok := dispatcher.Next(s.now); ok; t, ok = dispatcher.Next(s.now) {
		o, err := u.receive(t.AppendPayload(nil, s.now), s.now)
		if s.must(err); o != nil {
			news = append(news, o)
		}
	}
	return news
}

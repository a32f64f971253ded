package console

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *server) mailboxRoutes() {
	route(s, "GET /devices/{id}/mailbox", http.StatusOK, "List the commands that wait for a device", s.deviceMailbox)
}

func (s *server) deviceMailbox(ctx context.Context, in *pageByID) (page api.Page[api.DeviceCommand], err error) {
	device, err := s.Control.Device(ctx, in.ID)
	if err != nil {
		return page, err
	}
	first, err := in.position()
	if err != nil {
		return page, err
	}
	ids, err := s.waitingFor(ctx, device.Number)
	if err != nil {
		return page, err
	}
	page.Items = []api.DeviceCommand{}
	for place, size := first, 0; place < uint64(len(ids)); place++ {
		if len(page.Items) == in.Limit || size > maxPageBytes {
			page.Next = cursorAt(place)
			break
		}
		record, err := s.Store.Command(ctx, ids[place])
		if err != nil {
			return page, err
		}
		size += record.Command.Size()
		page.Items = append(page.Items, api.DeviceCommand{Command: showCommand(record), Outcome: showOutcome(record, device.Number, command.Remark{})})
	}
	return page, nil
}

// waitingFor lists a mailbox, oldest first. It walks back through the device's history as far as a command can live.
func (s *server) waitingFor(ctx context.Context, device fleet.DeviceNumber) (ids []string, err error) {
	now := time.Now()
	for record, err := range store.EachCommand(ctx, s.Store, store.CommandQuery{Device: &device}) {
		if err != nil {
			return nil, err
		}
		if now.Sub(record.CreatedAt) > command.MaxLifetime {
			break
		}
		if record.Live() && record.WaitsFor(device, record.Mailing(), now) {
			ids = append(ids, record.ID)
		}
	}
	slices.Reverse(ids)
	return ids, nil
}

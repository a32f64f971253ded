package console

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *server) mailboxRoutes() {
	route(s, "GET /devices/{id}/mailbox", http.StatusOK, "List the commands that wait for a device", s.deviceMailbox)
}

// deviceMailbox walks back through the device's history as far as a command can live.
func (s *server) deviceMailbox(ctx context.Context, in *pageByID) (page api.Page[api.DeviceCommand], err error) {
	device, err := s.Control.Device(ctx, in.ID)
	if err != nil {
		return page, err
	}
	now := time.Now()
	var waiting []api.DeviceCommand
	for query := (store.CommandQuery{Device: &device.Number, Limit: api.MaxPageSize}); ; {
		records, err := s.Store.ListCommands(ctx, query)
		if err != nil {
			return page, err
		}
		for _, record := range records {
			query.Before = record.Seq
			state, _ := record.Ledger.StateOf(device.Number)
			if record.Live() && now.Before(record.SendUntil(state.IsReply())) && record.Recipients().Contains(device.Number) {
				waiting = append(waiting, api.DeviceCommand{Command: showCommand(record), Outcome: showOutcome(record, device.Number, fleet.Remark{})})
			}
		}
		if len(records) < query.Limit || now.Sub(records[len(records)-1].CreatedAt) > fleet.MaxLifetime {
			slices.Reverse(waiting)
			return slicePage(in.Paging, waiting)
		}
	}
}

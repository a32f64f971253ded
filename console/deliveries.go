package console

import (
	"cmp"
	"context"
	"slices"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

type deliveryQuery struct {
	ID    string                `path:"id"`
	State command.DeliveryState `query:"state"`
	Paging
}

func (s *server) listDeliveries(ctx context.Context, in *deliveryQuery) (page api.Page[api.Delivery], err error) {
	states := command.DeliveryStates
	if in.State != "" {
		if !slices.Contains(states, in.State) && in.State != api.CancelDeclined {
			return page, fleet.Invalidf("state is %.40q; use one of %v, or %s", in.State, states, api.CancelDeclined)
		}
		states = []command.DeliveryState{in.State}
	}
	record, err := s.Store.Command(ctx, in.ID)
	if err != nil {
		return page, err
	}
	devices := record.Ledger.In(states...)
	if in.State == api.CancelDeclined {
		devices = record.Ledger.Insisting()
	}
	numbers, next, err := in.devicesOn(devices)
	if err != nil {
		return page, err
	}
	// Another node may have enrolled and addressed a device that this one has yet to hear of.
	if slices.ContainsFunc(numbers, func(number fleet.DeviceNumber) bool { return s.Registry.At(number) == nil }) {
		if _, err := s.Registry.Sync(ctx); err != nil {
			return page, err
		}
	}
	remarks, err := s.Store.FirstRemarks(ctx, record.Seq, numbers)
	if len(remarks) < len(numbers) {
		next = cursorAt(numbers[len(remarks)])
	}
	page = api.Page[api.Delivery]{Items: make([]api.Delivery, len(remarks)), Next: next}
	for i, remark := range remarks {
		page.Items[i] = api.Delivery{Device: s.Registry.At(numbers[i]).ID, Outcome: showOutcome(record, numbers[i], remark)}
	}
	return page, err
}

func (s *server) deviceCommands(ctx context.Context, in *pageByID) (page api.Page[api.DeviceCommand], err error) {
	device, err := s.Control.Device(ctx, in.ID)
	if err != nil {
		return page, err
	}
	query := store.CommandQuery{Device: &device.Number}
	return commandPage(ctx, s, in.Paging, query, func(record *command.Record) (api.DeviceCommand, int, error) {
		remarks, err := s.Store.Remarks(ctx, record.Seq, []fleet.DeviceNumber{device.Number})
		said := remarks[device.Number]
		return api.DeviceCommand{Command: showCommand(record), Outcome: showOutcome(record, device.Number, said)}, said.Size(), err
	})
}

func showOutcome(record *command.Record, device fleet.DeviceNumber, remark command.Remark) api.Outcome {
	state, _ := record.Ledger.StateOf(device)
	return api.Outcome{State: state, Reason: cmp.Or(record.Ledger.ReasonFor(device), remark.Reason), Result: remark.Result}
}

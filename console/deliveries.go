package console

import (
	"context"
	"slices"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

type deliveryQuery struct {
	ID    string              `path:"id"`
	State fleet.DeliveryState `query:"state"`
	Paging
}

func (s *server) listDeliveries(ctx context.Context, in *deliveryQuery) (page api.Page[api.Delivery], err error) {
	states := fleet.DeliveryStates
	if in.State != "" {
		if !slices.Contains(states, in.State) {
			return page, fleet.Invalidf("state is %.40q; use one of %v", in.State, states)
		}
		states = []fleet.DeliveryState{in.State}
	}
	record, err := s.Store.Command(ctx, in.ID)
	if err != nil {
		return page, err
	}
	numbers, next, err := in.devicesOn(record.Ledger.In(states...))
	if err != nil {
		return page, err
	}
	// Another node may have enrolled and addressed a device that this one has yet to hear of.
	if slices.ContainsFunc(numbers, func(number fleet.DeviceNumber) bool { return s.Registry.At(number) == nil }) {
		if _, err := s.Registry.Sync(ctx); err != nil {
			return page, err
		}
	}
	remarks, err := s.Store.Remarks(ctx, record.Seq, numbers)
	return pageOf(numbers, next, func(number fleet.DeviceNumber) api.Delivery {
		return api.Delivery{Device: s.Registry.At(number).ID, Outcome: showOutcome(record, number, remarks[number])}
	}), err
}

func (s *server) deviceCommands(ctx context.Context, in *pageByID) (page api.Page[api.DeviceCommand], err error) {
	device, err := s.Control.Device(ctx, in.ID)
	if err != nil {
		return page, err
	}
	records, next, err := s.commandsOn(ctx, in.Paging, store.CommandQuery{Device: &device.Number})
	if err != nil {
		return page, err
	}
	said := make(map[fleet.Seq]fleet.Remark)
	for _, record := range records {
		remarks, err := s.Store.Remarks(ctx, record.Seq, []fleet.DeviceNumber{device.Number})
		if err != nil {
			return page, err
		}
		said[record.Seq] = remarks[device.Number]
	}
	return pageOf(records, next, func(record *fleet.Record) api.DeviceCommand {
		return api.DeviceCommand{Command: showCommand(record), Outcome: showOutcome(record, device.Number, said[record.Seq])}
	}), nil
}

func showOutcome(record *fleet.Record, device fleet.DeviceNumber, remark fleet.Remark) api.Outcome {
	state, _ := record.Ledger.StateOf(device)
	return api.Outcome{State: state, Reason: remark.Reason, Result: remark.Result}
}

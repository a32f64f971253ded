package console

import (
	"context"
	"net/http"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

func (s *server) gatewayRoutes() {
	route(s, "POST /gateways", http.StatusCreated, "Enroll a gateway", s.enrollGateway)
	route(s, "GET /gateways", http.StatusOK, "List gateways", s.listGateways)
	route(s, "GET /gateways/{id}", http.StatusOK, "Get a gateway", s.getGateway)
	route(s, "POST /gateways/{id}/revoke", http.StatusOK, "Revoke a gateway's key", s.revokeGateway)
	route(s, "POST /gateways/{id}/key", http.StatusOK, "Replace a gateway's key", s.replaceGatewayKey)
	route(s, "GET /gateways/{id}/trace", http.StatusOK, "List a gateway's latest events", s.gatewayTrace)
	register(s, operation("DELETE /gateways/{id}", http.StatusNoContent, "Delete a gateway"), s.deleteGateway)
}

func (s *server) showGateway(w whereabouts, g *device.Device) api.Gateway {
	return api.Gateway{
		ID:         g.ID,
		Devices:    int(s.Registry.Behind(g.ID).GetCardinality()),
		Online:     w.online.Contains(g.Number),
		Revoked:    g.Revoked(),
		Slot:       g.Slot,
		Node:       w.claims[g.Slot].Node,
		EnrolledAt: g.EnrolledAt,
	}
}

// showGatewayAfter is showAfter for a gateway.
func (s *server) showGatewayAfter(ctx context.Context, change func() (device.Device, string, error)) (api.KeyedGateway, error) {
	w, err := s.whereabouts(ctx)
	if err != nil {
		return api.KeyedGateway{}, err
	}
	gateway, key, err := change()
	return api.KeyedGateway{Gateway: s.showGateway(w, &gateway), Key: key}, err
}

func (s *server) enrollGateway(ctx context.Context, in *struct{ Body api.GatewayEnrollment }) (api.KeyedGateway, error) {
	return s.showGatewayAfter(ctx, func() (device.Device, string, error) { return s.Control.EnrollGateway(ctx, in.Body.ID, in.Body.Key) })
}

func (s *server) replaceGatewayKey(ctx context.Context, in *byID) (api.KeyedGateway, error) {
	return s.showGatewayAfter(ctx, func() (device.Device, string, error) { return s.Control.ReplaceGatewayKey(ctx, in.ID) })
}

func (s *server) revokeGateway(ctx context.Context, in *byID) (api.Gateway, error) {
	if _, err := s.Control.RevokeGateway(ctx, in.ID); err != nil {
		return api.Gateway{}, err
	}
	return s.getGateway(ctx, in)
}

func (s *server) getGateway(ctx context.Context, in *byID) (api.Gateway, error) {
	gateway, err := s.Control.Gateway(ctx, in.ID)
	if err != nil {
		return api.Gateway{}, err
	}
	shown, err := s.showGatewayAfter(ctx, func() (device.Device, string, error) { return *gateway, "", nil })
	return shown.Gateway, err
}

func (s *server) listGateways(ctx context.Context, in *Paging) (page api.Page[api.Gateway], err error) {
	w, err := s.whereabouts(ctx)
	if err != nil {
		return page, err
	}
	numbers, next, err := in.devicesOn(s.Registry.Gateways())
	return pageOf(numbers, next, func(number fleet.DeviceNumber) api.Gateway { return s.showGateway(w, s.Registry.At(number)) }), err
}

func (s *server) gatewayTrace(ctx context.Context, in *pageByID) (page api.Page[device.TraceEvent], err error) {
	gateway, err := s.Control.Gateway(ctx, in.ID)
	if err != nil {
		return page, err
	}
	return s.tracePage(ctx, gateway, in.Paging)
}

func (s *server) deleteGateway(ctx context.Context, in *byID) (*struct{}, error) {
	return nil, s.Control.DeleteGateway(ctx, in.ID)
}

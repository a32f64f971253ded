package devices

import (
	"context"

	"github.com/kingfleet/kingfleet/console/internal/rest"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/service/devices"
)

func (r routes) addGateways() {
	a := r.api
	rest.Add(a, devices.MayEdit, "POST /gateways", "Enroll a gateway", Showing(r.Service, r.enrollGateway, showKeyedGateway), rest.Created)
	rest.Add(a, devices.MayRead, "GET /gateways", "List gateways", r.listGateways)
	rest.Add(a, devices.MayRead, "GET /gateways/{id}", "Get a gateway", rest.Shown(r.status(r.Gateway), showGateway))
	rest.AddDelete(a, devices.MayEdit, "DELETE /gateways/{id}", "Delete a gateway", r.DeleteGateway)
	rest.Add(a, devices.MayEdit, "POST /gateways/{id}/revoke", "Revoke a gateway's key",
		Showing(r.Service, rest.WithID(r.RevokeGateway), func(p devices.Presence, g device.Device) api.Gateway { return showGateway(p.Of(&g)) }))
	rest.Add(a, devices.MayEdit, "POST /gateways/{id}/key", "Replace a gateway's key", Showing(r.Service, rest.WithID(r.ReplaceGatewayKey), showKeyedGateway))
	rest.Add(a, devices.MayRead, "GET /gateways/{id}/trace", "List a gateway's latest events", r.trace(r.Gateway))
}

func showGateway(g devices.Status) api.Gateway {
	return api.Gateway{ID: g.ID, Devices: g.Behind, Online: g.Online, Revoked: g.Revoked(), Slot: g.Slot, Node: g.Node, EnrolledAt: g.EnrolledAt}
}

func showKeyedGateway(p devices.Presence, k devices.Keyed) api.KeyedGateway {
	return api.KeyedGateway{Gateway: showGateway(p.Of(&k.Device)), Key: k.Key}
}

func (r routes) enrollGateway(ctx context.Context, by access.Caller, in *rest.Body[api.GatewayEnrollment]) (devices.Keyed, error) {
	return r.EnrollGateway(ctx, by, in.Body.ID, in.Body.Key)
}

func (r routes) listGateways(ctx context.Context, by access.Caller, in *rest.Paging) (page api.Page[api.Gateway], err error) {
	all, err := r.Gateways(by)
	if err != nil {
		return page, err
	}
	numbers, next, err := in.DevicesOn(all)
	if err != nil {
		return page, err
	}
	statuses, err := r.Statuses(ctx, by, numbers...)
	return rest.PageOf(statuses, next, showGateway), err
}

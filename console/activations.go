package console

import (
	"context"
	"net/http"
	"net/netip"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

func (s *server) activationRoutes() {
	route(s, "POST /activations/inspect", http.StatusOK, "Find the device that shows a code", s.inspectActivation)
	route(s, "POST /activations", http.StatusCreated, "Enroll the device that shows a code", s.approveActivation)
	route(s, "POST /home/devices", http.StatusCreated, "Add a device to the caller's home by its code", s.addHomeDevice)
	register(s, operation("POST /activations/deny", http.StatusNoContent, "Turn away the device that shows a code"), s.denyActivation)
}

// A typed is a body with a code in it, and the address that is charged if the code is wrong.
type typed[B any] struct {
	Body B
	from netip.Addr
}

func (t *typed[B]) Resolve(ctx huma.Context) []error {
	r, _ := humago.Unwrap(ctx)
	t.from = addressOf(r)
	return nil
}

func (t *typed[B]) entry(ctx context.Context, code string) control.CodeEntry {
	return control.CodeEntry{Code: code, Who: actor(ctx).ID, From: t.from}
}

func (s *server) inspectActivation(ctx context.Context, in *typed[api.ActivationCode]) (api.PendingActivation, error) {
	activation, err := s.Control.PendingActivation(ctx, in.entry(ctx, in.Body.Code))
	return api.PendingActivation{Device: activation.DeviceID, ExpiresAt: activation.ExpiresAt}, err
}

func (s *server) approveActivation(ctx context.Context, in *typed[api.ActivationApproval]) (api.Device, error) {
	return s.showAfter(ctx, func() (device.Device, error) {
		return s.Control.ApproveActivation(ctx, in.entry(ctx, in.Body.Code), in.Body.ProfileEdit)
	})
}

func (s *server) addHomeDevice(ctx context.Context, in *typed[api.ActivationCode]) (api.Home, error) {
	if _, err := s.Control.ActivateAtHome(ctx, in.entry(ctx, in.Body.Code), caller(ctx).HousingUnit); err != nil {
		return api.Home{}, err
	}
	return s.getHome(ctx, nil)
}

func (s *server) denyActivation(ctx context.Context, in *typed[api.ActivationCode]) (*struct{}, error) {
	return nil, s.Control.DenyActivation(ctx, in.entry(ctx, in.Body.Code))
}

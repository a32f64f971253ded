package console

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *server) deviceRoutes() {
	route(s, "POST /devices", http.StatusCreated, "Enroll a device", s.enrollDevice)
	route(s, "GET /devices", http.StatusOK, "List devices", s.listDevices)
	route(s, "GET /devices/{id}", http.StatusOK, "Get a device", s.getDevice)
	route(s, "PATCH /devices/{id}", http.StatusOK, "Edit a device", s.editDevice)
	route(s, "POST /devices/{id}/revoke", http.StatusOK, "Revoke a device's key", s.revokeDevice)
	route(s, "POST /devices/{id}/key", http.StatusOK, "Replace a device's key", s.replaceKey)
	route(s, "POST /devices/{id}/rotate", http.StatusOK, "Rotate a device's key, with an overlap", s.rotateKey)
	route(s, "POST /devices/{id}/revoke-tokens", http.StatusOK, "Revoke a device's tokens", s.revokeTokens)
	route(s, "POST /devices/{id}/deactivate", http.StatusOK, "Deactivate a device", s.setDeactivated(true))
	route(s, "POST /devices/{id}/reactivate", http.StatusOK, "Reactivate a device", s.setDeactivated(false))
	route(s, "GET /devices/{id}/trace", http.StatusOK, "List a device's latest events", s.deviceTrace)
	register(s, operation("DELETE /devices/{id}", http.StatusNoContent, "Delete a device"), s.deleteDevice)
	s.housingUnitRoutes()
}

// whereabouts are what the store knows of devices beyond their records.
type whereabouts struct {
	online *roaring.Bitmap
	claims *store.Claims
}

func (s *server) whereabouts(ctx context.Context) (w whereabouts, err error) {
	if w.online, err = s.Store.Online(ctx); err == nil {
		w.claims, err = s.Store.Claims(ctx)
	}
	return w, err
}

func (w whereabouts) show(d *device.Device) api.Device {
	shown := api.Device{
		ID:           d.ID,
		HousingUnit:  d.HousingUnit,
		Neighborhood: d.Neighborhood,
		Feeder:       d.Feeder,
		Gateway:      d.Gateway,
		RatedKW:      d.RatedKW,
		Exempt:       d.Exempt,
		Tags:         append([]string{}, d.Tags...),
		Attributes:   map[string]string{},
		Online:       w.online.Contains(d.Number),
		Revoked:      d.Revoked(),
		Deactivated:  d.Deactivated,
		Slot:         d.Slot,
		ScaleUnit:    d.ScaleUnit,
		Node:         w.claims[d.Slot].Node,
		EnrolledAt:   d.EnrolledAt,
		MovedAt:      d.Past().MovedAt,
	}
	maps.Copy(shown.Attributes, d.Attributes)
	return shown
}

// showAfter shows the device that change returns. It reads first, so that no
// failure after the commit can cost the caller a key.
func (s *server) showAfter(ctx context.Context, change func() (device.Device, error)) (api.Device, error) {
	w, err := s.whereabouts(ctx)
	if err != nil {
		return api.Device{}, err
	}
	device, err := change()
	return w.show(&device), err
}

func (s *server) enrollDevice(ctx context.Context, in *struct{ Body device.Enrollment }) (out api.KeyedDevice, err error) {
	out.Device, err = s.showAfter(ctx, func() (device device.Device, err error) {
		device, out.Key, err = s.Control.Enroll(ctx, in.Body)
		return device, err
	})
	return out, err
}

func (s *server) replaceKey(ctx context.Context, in *byID) (out api.KeyedDevice, err error) {
	out.Device, err = s.showAfter(ctx, func() (device device.Device, err error) {
		device, out.Key, err = s.Control.ReplaceKey(ctx, in.ID)
		return device, err
	})
	return out, err
}

type keyRotation struct {
	ID   string `path:"id"`
	Body *api.KeyRotation
}

func (s *server) rotateKey(ctx context.Context, in *keyRotation) (out api.KeyedDevice, err error) {
	overlap := device.DefaultKeyOverlap
	if in.Body != nil && in.Body.Overlap != nil {
		overlap = time.Duration(*in.Body.Overlap)
	}
	out.Device, err = s.showAfter(ctx, func() (device device.Device, err error) {
		device, out.Key, err = s.Control.OverlapKey(ctx, in.ID, overlap)
		return device, err
	})
	return out, err
}

func (s *server) revokeTokens(ctx context.Context, in *byID) (api.Device, error) {
	return s.showAfter(ctx, func() (device.Device, error) { return s.Control.RevokeTokens(ctx, in.ID) })
}

func (s *server) setDeactivated(deactivated bool) func(context.Context, *byID) (api.Device, error) {
	return func(ctx context.Context, in *byID) (api.Device, error) {
		return s.showAfter(ctx, func() (device.Device, error) { return s.Control.SetDeactivated(ctx, in.ID, deactivated) })
	}
}

type deviceEdit struct {
	ID   string `path:"id"`
	Body device.ProfileEdit
}

func (s *server) editDevice(ctx context.Context, in *deviceEdit) (api.Device, error) {
	return s.showAfter(ctx, func() (device.Device, error) { return s.Control.EditDevice(ctx, in.ID, in.Body) })
}

func (s *server) revokeDevice(ctx context.Context, in *byID) (api.Device, error) {
	return s.showAfter(ctx, func() (device.Device, error) { return s.Control.RevokeDevice(ctx, in.ID) })
}

func (s *server) deleteDevice(ctx context.Context, in *byID) (*struct{}, error) {
	return nil, s.Control.DeleteDevice(ctx, in.ID)
}

func (s *server) getDevice(ctx context.Context, in *byID) (api.Device, error) {
	device, err := s.Control.Device(ctx, in.ID)
	if err != nil {
		return api.Device{}, err
	}
	w, err := s.whereabouts(ctx)
	if err != nil {
		return api.Device{}, err
	}
	show, err := s.showWithFlags(ctx, w, device.Number)
	return show(device.Number), err
}

type deviceQuery struct {
	api.DeviceFilter
	Paging
}

func (s *server) listDevices(ctx context.Context, in *deviceQuery) (api.DevicePage, error) {
	w, err := s.whereabouts(ctx)
	if err != nil {
		return api.DevicePage{}, err
	}
	matches, err := s.filterDevices(ctx, in.DeviceFilter, w.online)
	if err != nil {
		return api.DevicePage{}, err
	}
	numbers, next, err := in.devicesOn(matches)
	if err != nil {
		return api.DevicePage{}, err
	}
	show, err := s.showWithFlags(ctx, w, numbers...)
	return api.DevicePage{Page: pageOf(numbers, next, show), Total: int(matches.GetCardinality())}, err
}

func (s *server) filterDevices(ctx context.Context, f api.DeviceFilter, online *roaring.Bitmap) (*roaring.Bitmap, error) {
	matches, err := s.Registry.Match(fleet.Target{
		HousingUnit: optional(f.HousingUnit), Neighborhood: optional(f.Neighborhood),
		Feeder: optional(f.Feeder), Tag: optional(f.Tag),
	})
	if err != nil {
		return nil, err
	}
	narrow(matches, f.Online, online)
	narrow(matches, f.Exempt, s.Registry.Exempt())
	narrow(matches, f.Deactivated, s.Registry.Deactivated())
	if f.Gateway != "" {
		matches.And(s.Registry.Behind(f.Gateway))
	}
	if f.Search != "" {
		matches = s.search(matches, f.Search)
	}
	return matches, s.narrowByFlags(ctx, matches, f.Flagged)
}

// narrow applies a filter that is "true", "false" or not given.
func narrow(matches *roaring.Bitmap, wanted string, members *roaring.Bitmap) {
	switch wanted {
	case "true":
		matches.And(members)
	case "false":
		matches.AndNot(members)
	}
}

func (s *server) search(devices *roaring.Bitmap, part string) *roaring.Bitmap {
	wanted := []byte(strings.ToLower(part))
	var lower []byte // reused, as a string for each device would keep the collector busy
	holds := func(text string) bool {
		lower = lower[:0]
		for _, letter := range text {
			lower = utf8.AppendRune(lower, unicode.ToLower(letter))
		}
		return bytes.Contains(lower, wanted)
	}
	found := roaring.New()
	for number := range roaring.Values(devices) {
		if d := s.Registry.At(number); holds(d.ID) || holds(d.HousingUnit) {
			found.Add(number)
		}
	}
	return found
}

// pageByID is the input of a list that belongs to the id in its path.
type pageByID struct {
	ID string `path:"id"`
	Paging
}

func (s *server) deviceTrace(ctx context.Context, in *pageByID) (page api.Page[device.TraceEvent], err error) {
	device, err := s.Control.Device(ctx, in.ID)
	if err != nil {
		return page, err
	}
	return s.tracePage(ctx, device, in.Paging)
}

func (s *server) tracePage(ctx context.Context, device *device.Device, paging Paging) (page api.Page[device.TraceEvent], err error) {
	events, err := s.Store.Trace(ctx, device.Number)
	if err != nil {
		return page, err
	}
	for i := range events {
		events[i].At = events[i].At.UTC()
	}
	return slicePage(paging, events)
}

package console

import (
	"context"
	"net/http"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/control"
)

func (s *server) housingUnitRoutes() {
	route(s, "GET /housing-units/{id}", http.StatusOK, "Get a housing unit", s.getHousingUnit)
	route(s, "PATCH /housing-units/{id}", http.StatusOK, "Edit a housing unit", s.editHousingUnit)
}

func (s *server) showHousingUnit(id string, unit control.HousingUnit) api.HousingUnit {
	shown := api.HousingUnit{ID: id, Exempt: unit.Exempt, Devices: []string{}}
	for number := range roaring.Values(unit.Devices) {
		shown.Devices = append(shown.Devices, s.Registry.At(number).ID)
	}
	return shown
}

func (s *server) getHousingUnit(ctx context.Context, in *byID) (api.HousingUnit, error) {
	unit, err := s.Control.HousingUnit(ctx, in.ID)
	if err != nil {
		return api.HousingUnit{}, err
	}
	return s.showHousingUnit(in.ID, unit), nil
}

type housingUnitEdit struct {
	ID   string `path:"id"`
	Body api.HousingUnitEdit
}

func (s *server) editHousingUnit(ctx context.Context, in *housingUnitEdit) (api.HousingUnit, error) {
	unit, err := s.Control.SetExempt(ctx, in.ID, in.Body.Exempt)
	if err != nil {
		return api.HousingUnit{}, err
	}
	return s.showHousingUnit(in.ID, unit), nil
}

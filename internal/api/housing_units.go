package api

import (
	"context"
	"net/http"
	"net/url"
)

// A HousingUnit is a home. It exists while it has a device or an exemption.
type HousingUnit struct {
	ID      string   `json:"id"`
	Exempt  bool     `json:"exempt" doc:"Holds for each of its devices, including one that is added later."`
	Devices []string `json:"devices" doc:"Their ids, in the order of enrollment."`
}

// A HousingUnitEdit begins or ends an exemption.
type HousingUnitEdit struct {
	Exempt bool `json:"exempt"`
}

func housingUnitPath(id string) string { return "/housing-units/" + url.PathEscape(id) }

// HousingUnit returns one housing unit.
func (c *Client) HousingUnit(ctx context.Context, id string) (HousingUnit, error) {
	return Call[HousingUnit](ctx, c, http.MethodGet, housingUnitPath(id), nil)
}

// EditHousingUnit changes a housing unit, and so all of its devices.
func (c *Client) EditHousingUnit(ctx context.Context, id string, edit HousingUnitEdit) (HousingUnit, error) {
	return Call[HousingUnit](ctx, c, http.MethodPatch, housingUnitPath(id), edit)
}

package api

import "github.com/kingfleet/kingfleet/internal/fleet"

// A Target says whom a command is for. A device must match every field that is set.
type Target struct {
	Device       *string  `json:"device,omitempty"`
	Devices      []string `json:"devices,omitzero"`
	HousingUnit  *string  `json:"housing_unit,omitempty"`
	Neighborhood *string  `json:"neighborhood,omitempty"`
	Feeder       *string  `json:"feeder,omitempty"`
	Tag          *string  `json:"tag,omitempty"`
	All          bool     `json:"all,omitempty"`
}

func (t *Target) UnmarshalJSON(data []byte) error {
	type plain Target
	return fleet.DecodeTarget(data, (*plain)(t))
}

func (t Target) String() string { return fleet.Target(t).String() }

package api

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

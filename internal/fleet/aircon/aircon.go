// Package aircon has what Kingfleet knows of air conditioners: their commands, set points and
// modes. The core sees only Type; the services that are about cooling use the rest.
package aircon

import (
	"encoding/json"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/devicetype"
)

// The commands of an air conditioner.
const (
	SetTarget = "set_target"
	SetMode   = "set_mode"
	Shed      = "shed"
	Restore   = "restore"

	// Precool is the timed command by which an event lowers set points ahead of its shed. It passes unchecked.
	Precool = "precool"
)

var (
	target  = devicetype.NewParam("target_c", "a number of °C from 16 to 32", isSetPoint)
	offset  = devicetype.NewParam("offset_c", "a number of °C from 0.5 to 5", fleet.Between(0.5, 5.0))
	ceiling = devicetype.NewParam("ceiling_c", "a number of °C from 16 to the server's limit, 32 by default", fleet.Between(16.0, 40.0))
	duty    = devicetype.NewParam("duty_percent", "a number from 0 to 100", fleet.Between(0.0, 100.0))
	mode    = devicetype.NewParam("mode", "off, cool or fan", isMode)
)

// Type describes an air conditioner to the core.
var Type = devicetype.Type{
	Commands: map[string]devicetype.Command{
		SetTarget: lasting(target),
		SetMode:   lasting(mode),
		Shed: {
			Trait:        devicetype.Curtails,
			ExactlyOneOf: []devicetype.Param{target, offset, duty},
			Optional:     []devicetype.Param{ceiling, devicetype.ResumeWithin},
			CutsService:  shedStopsCooling,
		},
		Restore: {Trait: devicetype.Restores, Optional: []devicetype.Param{devicetype.ResumeWithin}},
	},

	AlsoReserved: []string{
		Precool, "target", "target_f", "offset_f", "ceiling", "ceiling_f", "duty",
		"set_point", "set_point_c", "set_point_f", "target_temp", "target_temperature", "hvac_mode",
		"cool_set_point", "system_mode", "power", "on_off",
	},

	Curtail: Shed, CurtailNothing: json.RawMessage(`{"duty_percent":100,"resume_within":"0s"}`),
	Restore: Restore, RestoreAtOnce: json.RawMessage(`{"resume_within":"0s"}`),

	Ceiling: devicetype.Ceiling{Param: "ceiling_c", Unit: "°C", Default: 32},

	MinTemperature: -30, MaxTemperature: 60, // of a room; sensors give -127 or 85 when they fail
	WorkingState: "cooling",
}

func lasting(param devicetype.Param) devicetype.Command {
	return devicetype.Command{
		Trait: devicetype.Lasting, ExactlyOneOf: []devicetype.Param{param},
		CutsService: func(params json.RawMessage) bool { return SettingIn(params).StopsCooling() },
		Describe:    func(params json.RawMessage) string { return SettingIn(params).String() },
	}
}

func shedStopsCooling(params json.RawMessage) bool {
	var shed struct {
		DutyPercent float64 `json:"duty_percent"`
	}
	_ = json.Unmarshal(params, &shed) // they were checked before the command was accepted
	return shed.DutyPercent < 100
}

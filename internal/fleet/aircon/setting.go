package aircon

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
)

// stiflingC is a set point so high that a unit hardly cools.
const stiflingC = 30

// A Setting is one value that stays until it is changed. At most one field is set.
// Commands and readings name it alike.
type Setting struct {
	TargetC float64 `json:"target_c,omitempty"`
	Mode    string  `json:"mode,omitempty"`
}

// Cool is the mode that is safe for any home.
var Cool = Setting{Mode: "cool"}

// SettingIn returns the value that a lasting command's parameters set.
func SettingIn(params json.RawMessage) (s Setting) {
	_ = json.Unmarshal(params, &s) // they were checked before the command was accepted
	return s
}

// Command returns the command that sets s.
func (s Setting) Command() (name string, params json.RawMessage) {
	params, _ = json.Marshal(s) // the number is finite
	if s.Mode != "" {
		return SetMode, params
	}
	return SetTarget, params
}

// StopsCooling reports whether a unit with this setting leaves its home to warm.
func (s Setting) StopsCooling() bool { return s.TargetC >= stiflingC || s.Mode != "" && s != Cool }

// Like reports whether two values are the same but for rounding, as by a thermostat that works in °F.
func (s Setting) Like(other Setting) bool {
	return s.Mode == other.Mode && math.Abs(s.TargetC-other.TargetC) < 0.3
}

// ReportedIn returns the value that a reading's fields give for the same setting, if a command could set it.
func (s Setting) ReportedIn(fields json.RawMessage) (reported Setting, ok bool) {
	var said struct {
		TargetC json.Number `json:"target_c"` // which also takes a number in quotes
		Mode    string      `json:"mode"`
	}
	_ = json.Unmarshal(fields, &said) // a value of another type counts as missing
	if s.Mode != "" {
		reported.Mode = strings.ToLower(strings.TrimSpace(said.Mode))
		return reported, isMode(reported.Mode)
	}
	c, _ := said.TargetC.Float64()
	reported.TargetC = math.Round(100*c) / 100
	return reported, isSetPoint(reported.TargetC)
}

func (s Setting) String() string {
	if s.Mode != "" {
		return "mode " + s.Mode
	}
	return fmt.Sprintf("a set point of %v °C", s.TargetC)
}

func isMode(mode string) bool   { return mode == "off" || mode == "cool" || mode == "fan" }
func isSetPoint(c float64) bool { return 16 <= c && c <= 32 }

// Package devicetype is the form in which the core knows a kind of device: its commands, with their
// traits and parameters, and the sense of its readings. Package aircon fills it in for air conditioners.
package devicetype

import (
	"cmp"
	"encoding/json"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// A Type is all that the core asks of a kind of device.
type Type struct {
	// Commands are checked before they are accepted. Any other name passes to the device unchecked.
	Commands map[string]Command

	// AlsoReserved are names, beside those of the commands and their parameters, by which firmware
	// may know what curtails a home or is its resident's to set. See Reserves.
	AlsoReserved []string

	// Curtail and Restore name the commands with those traits that the server itself sends.
	// With CurtailNothing and RestoreAtOnce as their parameters, each frees a device with no return.
	Curtail, Restore              string
	CurtailNothing, RestoreAtOnce json.RawMessage

	Ceiling Ceiling

	// MinTemperature and MaxTemperature bound what is believed of a reading.
	MinTemperature, MaxTemperature float64
	// WorkingState is the state that a device reports while it draws its rating.
	WorkingState string
}

// A Trait is what a command does to a home. The rules that protect homes ask for it, and never for a name.
type Trait string

const (
	Unknown  Trait = ""         // it might curtail, so it is kept from exempt homes
	Harmless Trait = "harmless" // it reaches every home
	Curtails Trait = "curtails" // it limits a device until its end, and through its return
	Lasting  Trait = "lasting"  // it overwrites one of the resident's settings
	Restores Trait = "restores" // it ends every earlier command that curtails
)

// A Command is the shape of one command of a type.
type Command struct {
	Trait                  Trait
	ExactlyOneOf, Optional []Param
	TakesOthers            bool

	// CutsService reports whether some parameters take away what a home has the device for. If it is nil, none do.
	CutsService func(params json.RawMessage) bool
	// Describe puts a lasting command's parameters in words.
	Describe func(params json.RawMessage) string
}

// A Ceiling is the parameter that says where a curtailed device works again, to protect its home.
type Ceiling struct {
	Param, Unit string
	Default     float64 // as firmware assumes it
}

// Check refuses a ceiling above a limit.
func (c Ceiling) Check(value, limit float64) error {
	if value > limit {
		return fleet.Invalidf("%s is %v, and no home may be left to pass %v %s; give that or less", c.Param, value, limit, c.Unit)
	}
	return nil
}

// Cap is Check for valid parameters. It adds the limit to them if firmware would assume a higher one.
func (c Ceiling) Cap(params json.RawMessage, limit float64) (json.RawMessage, error) {
	byName := make(map[string]json.RawMessage)
	_ = json.Unmarshal(params, &byName)
	var value float64
	if json.Unmarshal(byName[c.Param], &value) == nil || c.Default <= limit {
		return params, c.Check(cmp.Or(value, c.Default), limit)
	}
	byName[c.Param], _ = json.Marshal(limit) // it is finite
	return json.Marshal(byName)
}

package wire

import (
	"encoding/json"

	"github.com/kingfleet/kingfleet/internal/fleet/configuration"
)

// A ConfigurationOrder asks that a configuration be as a spec says.
type ConfigurationOrder struct {
	Name string
	configuration.Spec
}

// A Configuration is what a script may know of one.
type Configuration struct {
	Name     string          `json:"name"`
	Version  int             `json:"version"` // 0 if a test run saved it
	Priority int             `json:"priority"`
	Values   json.RawMessage `json:"values"`
	InSync   int             `json:"in_sync"`
	Pending  int             `json:"pending"`
	Stuck    int             `json:"stuck"`
}

// Desired is what a device is to have, and whether it does.
type Desired struct {
	Values json.RawMessage `json:"values"`
	Sync   string          `json:"sync"`
	Reason string          `json:"reason,omitempty"`
}

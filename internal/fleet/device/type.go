package device

import (
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/devicetype"
)

// DefaultType returns the type of every device, for reading only. It is the core's one way to what is
// particular to air conditioners.
func DefaultType() *devicetype.Type { return &aircon.Type }

package api

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// A Gateway acts for the devices that are assigned to it.
type Gateway struct {
	ID         string     `json:"id"`
	Devices    int        `json:"devices" doc:"How many devices are assigned to it."`
	Online     bool       `json:"online"`
	Revoked    bool       `json:"revoked"`
	Slot       fleet.Slot `json:"slot"`
	Node       string     `json:"node" doc:"The node that owns the gateway's slot."`
	EnrolledAt time.Time  `json:"enrolled_at"`
}

// A KeyedGateway comes with its key, which the server does not keep.
type KeyedGateway struct {
	Gateway
	Key string `json:"key"`
}

// A GatewayEnrollment asks for a gateway.
type GatewayEnrollment struct {
	ID  string `json:"id"`
	Key string `json:"key,omitempty" doc:"One that the gateway already has. Without it, the server makes one."`
}

package api

import (
	"context"
	"iter"
	"net/http"
	"net/url"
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

// EnrollGateway adds one gateway.
func (c *Client) EnrollGateway(ctx context.Context, enrollment GatewayEnrollment) (KeyedGateway, error) {
	return Call[KeyedGateway](ctx, c, http.MethodPost, "/gateways", enrollment)
}

// Gateways yields gateways in the order of their enrollment.
func (c *Client) Gateways(ctx context.Context) iter.Seq2[Gateway, error] {
	return List[Gateway](ctx, c, "/gateways", url.Values{})
}

// ChangeGateway posts to one of a gateway's actions: revoke, or key.
func (c *Client) ChangeGateway(ctx context.Context, id, action string) (KeyedGateway, error) {
	return Call[KeyedGateway](ctx, c, http.MethodPost, "/gateways/"+url.PathEscape(id)+"/"+action, nil)
}

// DeleteGateway removes a gateway that has no devices.
func (c *Client) DeleteGateway(ctx context.Context, id string) error {
	_, err := Call[struct{}](ctx, c, http.MethodDelete, "/gateways/"+url.PathEscape(id), nil)
	return err
}

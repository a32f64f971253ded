package broker

import (
	"context"
	"net"
	"time"

	"github.com/kingfleet/kingfleet/broker/internal/parking"
)

// Listen opens a TCP listener for Run, whose connections need no goroutine
// while they are idle. They are probed after keepAlive of silence.
func Listen(ctx context.Context, addr string, keepAlive time.Duration) (net.Listener, error) {
	return parking.Listen(ctx, addr, keepAlive)
}

//go:build !linux

package parking

import (
	"context"
	"net"
	"time"
)

// Listen opens an ordinary TCP listener.
func Listen(ctx context.Context, addr string, keepAlive time.Duration) (net.Listener, error) {
	return (&net.ListenConfig{KeepAlive: keepAlive}).Listen(ctx, "tcp", addr)
}

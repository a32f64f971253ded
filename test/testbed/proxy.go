package testbed

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/Shopify/toxiproxy/v2"
)

// A Link is a stretch of network that a test can break.
type Link struct {
	Addr string // dial this in place of the server

	t     testing.TB
	proxy *toxiproxy.Proxy
}

// Proxy forwards connections to the host:port upstream for the length of the test.
func Proxy(t testing.TB, upstream string) *Link {
	t.Helper()
	server := &toxiproxy.ApiServer{Metrics: toxiproxy.NewMetricsContainer(nil)}
	server.Logger = zeroValue(server.Logger) // a logger with no writer is silent
	addr := FreeAddr(t)
	link := &Link{Addr: addr, t: t, proxy: toxiproxy.NewProxy(server, upstream, addr, upstream)}
	must(t, link.proxy.Start())
	t.Cleanup(link.proxy.Stop)
	return link
}

// zeroValue spares this module a direct dependency on toxiproxy's logging library.
func zeroValue[T any](*T) *T { return new(T) }

// Cut closes every connection and refuses new ones.
func (l *Link) Cut() { l.proxy.Stop() }

// BlackHole drops all data in both directions, and tells neither end.
func (l *Link) BlackHole() {
	l.t.Helper()
	for _, stream := range []string{"upstream", "downstream"} {
		toxic := fmt.Sprintf(`{"type": "timeout", "stream": %q}`, stream)
		_, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(toxic))
		must(l.t, err)
	}
}

// Restore mends the link. Connections from before are closed, since they may have lost data.
func (l *Link) Restore() {
	l.t.Helper()
	l.proxy.Stop()
	l.proxy.Toxics.ResetToxics(context.Background())
	must(l.t, l.proxy.Start())
}

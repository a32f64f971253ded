package gateway

import (
	"net/netip"
	"testing"
)

func TestHandshakesAndADevicesSessionsAreBoundedAndEndNoOthers(t *testing.T) {
	s, err := listenDTLS(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	hello := make([]byte, 59)
	hello[0], hello[13] = 22, 1
	begin := func(port int) *association {
		return s.sort(hello, netip.AddrPortFrom(netip.IPv6Loopback(), uint16(port)))
	}

	bystander := begin(0)
	bystander.establish("bystander")
	for port := range 2 * maxSessionsPerDevice {
		begin(1 + port).establish("careless")
	}
	for port := range 2 * maxHandshakes { // the first has the bystander's address
		begin(port)
	}
	if len(s.handshakes) != maxHandshakes || len(s.established) != 1+maxSessionsPerDevice || bystander.closed {
		t.Errorf("%d handshakes and %d sessions are left; the bystander's is closed: %v", len(s.handshakes), len(s.established), bystander.closed)
	}
}

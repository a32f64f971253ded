// Package namespace registers a service under a name, so that Kingfleet's jobs can call it as
// "name/path" wherever it runs. Instances that share a name take turns.
//
// Use [REST], which needs only a Kingfleet server, or [ZooKeeper]. Either one's Register method
// keeps the instance registered, through outages, until its context ends.
package namespace

import (
	"fmt"
	"net/netip"
	"regexp"

	"github.com/kingfleet/kingfleet/internal/cluster/zksession"
)

// A name is the first part of a relative URL, so it holds no colon or slash.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)

// Check returns an error unless an instance at addr, a host:port, may register under name.
func Check(name, addr string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf("namespace %.140q is not a valid name; use 1 to 128 of A-Z a-z 0-9 . _ - and begin with a letter or digit", name)
	}
	if err := zksession.CheckAddr(addr); err != nil {
		return fmt.Errorf("instance of %s: %w", name, err)
	}
	if ip, err := netip.ParseAddrPort(addr); err == nil && ip.Addr().IsUnspecified() {
		return fmt.Errorf("instance of %s: %s is an address to listen on; give the one at which Kingfleet can reach it", name, addr)
	}
	return nil
}

package fleet

import (
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"time"
)

// InstanceLease is how long a REST registration lasts unless it is renewed.
const InstanceLease = 30 * time.Second

var (
	namespaceName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,127}$`)
	hostName      = regexp.MustCompile(`^\w[\w.-]{0,252}$`)
)

// An Instance is one address at which a namespace's service listens.
type Instance struct {
	Namespace string    `json:"namespace"`
	Address   string    `json:"address"`
	ExpiresAt time.Time `json:"expires_at,omitzero"` // zero if ZooKeeper keeps it
}

// Validate makes sure that the namespace and the address can be parts of a URL, and nothing more.
func (i Instance) Validate() error {
	if !namespaceName.MatchString(i.Namespace) {
		return Invalidf("namespace is %.140q; use up to 128 letters, digits, dots, underscores and hyphens, and begin with a letter or digit", i.Namespace)
	}
	host, port, splitErr := net.SplitHostPort(i.Address)
	number, portErr := strconv.ParseUint(port, 10, 16)
	ip, ipErr := netip.ParseAddr(host)
	if splitErr != nil || portErr != nil || number == 0 || ip.Zone() != "" || ipErr != nil && !hostName.MatchString(host) {
		return Invalidf("instance is %.140q; give a host and a port, such as 10.0.0.7:8080", i.Address)
	}
	return nil
}

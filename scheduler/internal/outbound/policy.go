package outbound

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"syscall"
)

// ErrForbidden marks a call to an address that the Policy refuses.
var ErrForbidden = errors.New("forbidden address")

// nat64 holds IPv4 addresses in its last four bytes (RFC 6052, section 2.1).
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// A Policy says which addresses may be dialed. Link-local ones never may,
// because clouds serve a machine's credentials there. The zero Policy allows
// all the rest.
type Policy struct {
	Allow []netip.Prefix // if any are given, only these
	Deny  []netip.Prefix // never these, even if allowed
}

// Check returns an error that wraps ErrForbidden if addr may not be dialed.
func (p Policy) Check(addr netip.Addr) error {
	addr = destination(addr)
	holds := func(network netip.Prefix) bool { return network.Contains(addr) }
	switch {
	case addr.IsLinkLocalUnicast(), addr.IsLinkLocalMulticast():
		return fmt.Errorf("%w: %s is link-local, and is never called", ErrForbidden, addr)
	case slices.ContainsFunc(p.Deny, holds):
		return fmt.Errorf("%w: %s is in a denied network; an administrator can change the list", ErrForbidden, addr)
	case len(p.Allow) > 0 && !slices.ContainsFunc(p.Allow, holds):
		return fmt.Errorf("%w: %s is outside the allowed networks; an administrator can add it", ErrForbidden, addr)
	}
	return nil
}

// destination undoes the other spellings of an address.
func destination(addr netip.Addr) netip.Addr {
	addr = addr.WithZone("").Unmap()
	switch {
	case nat64.Contains(addr):
		return netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	case addr == netip.IPv4Unspecified():
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	case addr == netip.IPv6Unspecified():
		return netip.IPv6Loopback()
	}
	return addr
}

// control runs between name resolution and connect, so neither a DNS answer
// nor a redirect can lead around the policy.
func (p Policy) control(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return p.Check(target.Addr())
}

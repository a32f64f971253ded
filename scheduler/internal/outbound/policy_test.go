package outbound

import (
	"errors"
	"net/http"
	"net/netip"
	"testing"
)

func networks(texts ...string) (prefixes []netip.Prefix) {
	for _, text := range texts {
		prefixes = append(prefixes, netip.MustParsePrefix(text))
	}
	return prefixes
}

// Nothing is dialed here: the rule is a function of the address.
func TestThePolicyJudgesAnAddressInEverySpelling(t *testing.T) {
	linkLocal := []string{"169.254.0.1", "169.254.255.254", "::ffff:169.254.0.1", "64:ff9b::a9fe:1", "fe80::1", "fe80::1%eth0", "ff02::1"}
	for _, c := range []struct {
		policy           Policy
		allowed, refused []string
	}{
		{Policy{}, []string{"127.0.0.1", "10.0.0.1", "192.0.2.1", "169.253.255.255", "2001:db8::1"}, linkLocal},
		{Policy{Allow: networks("0.0.0.0/0", "::/0", "169.254.0.0/16")}, []string{"10.0.0.1"}, linkLocal},
		{Policy{Deny: networks("127.0.0.0/8", "::1/128")}, []string{"10.0.0.1"}, []string{"127.0.0.2", "::ffff:127.0.0.1", "0.0.0.0", "::", "::1%lo"}},
		{Policy{Allow: networks("10.0.0.0/8"), Deny: networks("10.9.0.0/16")}, []string{"10.1.0.1", "::ffff:10.1.0.1"}, []string{"10.9.0.1", "192.0.2.1", "2001:db8::1"}},
	} {
		for _, addr := range c.allowed {
			if err := c.policy.Check(netip.MustParseAddr(addr)); err != nil {
				t.Errorf("%v: %v", c.policy, err)
			}
		}
		for _, addr := range c.refused {
			if err := c.policy.Check(netip.MustParseAddr(addr)); !errors.Is(err, ErrForbidden) {
				t.Errorf("%v, %s: got %v", c.policy, addr, err)
			}
		}
	}
}

func TestADeniedAddressIsNeverDialed(t *testing.T) {
	s := serve(t, nil)
	caller := newCaller(t, directory{"svc": {s.addr}}, Policy{Deny: networks("127.0.0.0/8")})
	for _, url := range []string{s.url, "svc/"} {
		if _, err := caller.Do(t.Context(), Request{URL: url}); !errors.Is(err, ErrForbidden) || s.calls.Load() > 0 {
			t.Errorf("%s: got %v, and %d calls", url, err, s.calls.Load())
		}
	}
}

func TestARedirectCannotLeadToADeniedAddress(t *testing.T) {
	denied := serveOn(t, "127.0.0.2:0", nil)
	allowed := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, denied.url, http.StatusFound) })
	_, err := newCaller(t, nil, Policy{Allow: networks("127.0.0.1/32")}).Do(t.Context(), Request{URL: allowed.url})
	if !errors.Is(err, ErrForbidden) || allowed.calls.Load() != 1 || denied.calls.Load() > 0 {
		t.Errorf("got %v, with %d and %d calls", err, allowed.calls.Load(), denied.calls.Load())
	}
}

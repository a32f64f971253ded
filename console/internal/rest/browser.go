package rest

import (
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

const (
	plainCookieName = "kingfleet_session"

	// A browser lets no other host, and no plain HTTP page, set a cookie with this prefix.
	secureCookieName = "__Host-" + plainCookieName
)

// overTLS believes a proxy, since a false claim only makes the claimant's own cookie stricter.
func overTLS(r *http.Request) bool {
	return r.TLS != nil || strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https")
}

func sessionCookieName(r *http.Request) string {
	if overTLS(r) {
		return secureCookieName
	}
	return plainCookieName
}

// Browser is part of the input of a route that deals in cookies, or in the caller's address.
type Browser struct {
	r *http.Request
	w http.ResponseWriter
}

// Resolve is huma's way to hand over the request itself.
func (b *Browser) Resolve(ctx huma.Context) []error {
	b.r, b.w = humago.Unwrap(ctx)
	return nil
}

// SetCookie removes the cookie if lifetime is negative.
func (b *Browser) SetCookie(secret string, lifetime time.Duration) {
	http.SetCookie(b.w, &http.Cookie{
		Name: sessionCookieName(b.r), Value: secret, Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: overTLS(b.r) || strings.HasPrefix(b.r.Header.Get("Origin"), "https:"),
	})
}

// Address is that from which the request came.
func (b *Browser) Address() netip.Addr { return addressOf(b.r) }

// FromBrowser is a body, and the request that it came in.
type FromBrowser[B any] struct {
	Browser
	Body B
}

package console

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/service/people"
)

const (
	plainCookieName = "kingfleet_session"

	// A browser lets no other host, and no plain HTTP page, set a cookie with this prefix.
	secureCookieName = "__Host-" + plainCookieName
)

func (s *server) sessionRoutes() {
	route(s, "POST /session", http.StatusOK, "Sign in", s.signIn)
	route(s, "GET /session", http.StatusOK, "Get the caller's session", s.getSession)
	register(s, operation("DELETE /session", http.StatusNoContent, "Sign out"), s.signOut)
	register(s, operation("PUT /session/password", http.StatusNoContent, "Change the caller's password"), s.changePassword)
	route(s, "POST /links/inspect", http.StatusOK, "Inspect a link", s.inspectLink)
	route(s, "POST /links/redeem", http.StatusOK, "Redeem a link", s.redeemLink)
}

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

// Browser is part of the input of a route that deals in cookies.
type Browser struct {
	r *http.Request
	w http.ResponseWriter
}

// Resolve is huma's way to hand over the request itself.
func (b *Browser) Resolve(ctx huma.Context) []error {
	b.r, b.w = humago.Unwrap(ctx)
	return nil
}

// setCookie removes the cookie if lifetime is negative.
func (b *Browser) setCookie(secret string, lifetime time.Duration) {
	http.SetCookie(b.w, &http.Cookie{
		Name: sessionCookieName(b.r), Value: secret, Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: overTLS(b.r) || strings.HasPrefix(b.r.Header.Get("Origin"), "https:"),
	})
}

type fromBrowser[T any] struct {
	Browser
	Body T
}

func (s *server) signIn(ctx context.Context, in *fromBrowser[api.SignIn]) (api.Session, error) {
	session, err := s.People.SignIn(ctx, in.Body.Name, in.Body.Password, addressOf(in.r))
	if errors.Is(err, fleet.ErrUnidentified) {
		s.Log.Warn("sign-in refused", "address", addressOf(in.r)) // the name may be a misplaced password
	}
	if err != nil {
		return api.Session{}, err
	}
	return s.welcome(ctx, &in.Browser, session)
}

func (s *server) redeemLink(ctx context.Context, in *fromBrowser[api.Redemption]) (api.Session, error) {
	session, err := s.People.Redeem(ctx, in.Body.Code, in.Body.Name, in.Body.Password)
	if err != nil {
		return api.Session{}, err
	}
	return s.welcome(ctx, &in.Browser, session)
}

func (s *server) welcome(ctx context.Context, browser *Browser, session people.Grant) (api.Session, error) {
	browser.setCookie(session.Secret, time.Until(session.ExpiresAt))
	who, err := s.People.Identify(ctx, access.Session, session.Secret)
	return showSession(who), err
}

func showSession(who access.Caller) api.Session {
	return api.Session{
		Name:        who.Actor().Name,
		Access:      who.Spelled(),
		Token:       who.Credential.Name,
		HasPassword: who.User != nil && who.User.PasswordHash != "",
		ExpiresAt:   optional(who.Credential.ExpiresAt),
	}
}

func (s *server) getSession(ctx context.Context, _ *struct{}) (api.Session, error) {
	return showSession(caller(ctx)), nil
}

func (s *server) signOut(ctx context.Context, in *struct{ Browser }) (*struct{}, error) {
	err := s.People.SignOut(ctx, caller(ctx))
	if err == nil {
		in.setCookie("", -time.Second)
	}
	return nil, err
}

func (s *server) changePassword(ctx context.Context, in *fromBrowser[api.PasswordChange]) (*struct{}, error) {
	return nil, s.People.ChangePassword(ctx, caller(ctx), in.Body.Current, in.Body.New, addressOf(in.r))
}

func (s *server) inspectLink(ctx context.Context, in *struct{ Body api.LinkCode }) (api.LinkOffer, error) {
	link, err := s.People.Link(ctx, in.Body.Code)
	return api.LinkOffer{Kind: link.Credential.Kind, Name: link.Credential.User, Access: link.Spelled(), NeedsPassword: people.NeedsPassword(link)}, err
}

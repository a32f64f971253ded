package console

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

type actorKey struct{}

// actor returns who is calling a route.
func actor(ctx context.Context) fleet.Actor { return ctx.Value(actorKey{}).(fleet.Actor) }

// authenticate runs before any of the body is read.
func (s *server) authenticate(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	caller, err := s.identify(r)
	if err != nil {
		w.Header().Set("WWW-Authenticate", "Bearer")
		writeProblem(w, s.problem(r.Context(), "authenticate", err))
		return
	}
	next(huma.WithValue(ctx, actorKey{}, caller))
}

func (s *server) identify(r *http.Request) (fleet.Actor, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return fleet.Actor{}, api.NewProblem(http.StatusUnauthorized, "the request has no token; send the header Authorization: Bearer TOKEN")
	}
	caller, err := s.Authenticate(r.Context(), token)
	if fleet.IsRefusal(err) {
		return fleet.Actor{}, api.NewProblem(http.StatusUnauthorized, "the token is not valid here; use one that this server issued")
	}
	return caller, err
}

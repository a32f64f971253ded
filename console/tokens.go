package console

import (
	"context"
	"net/http"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

// maxTokenTTL is far enough off to be no limit, and near enough for every store to hold.
const maxTokenTTL = fleet.Duration(100 * 365 * 24 * time.Hour)

func (s *server) tokenRoutes() {
	route(s, "POST /tokens", http.StatusCreated, "Make an API token", s.newToken)
	route(s, "GET /tokens", http.StatusOK, "List API tokens", s.listTokens)
	register(s, operation("DELETE /tokens/{id}", http.StatusNoContent, "Revoke an API token"), s.revokeToken)
}

func showToken(c access.Credential) api.Token {
	return api.Token{ID: c.ID, Name: c.Name, User: c.User, Access: c.Access.Spelled(), CreatedAt: c.CreatedAt, ExpiresAt: optional(c.ExpiresAt)}
}

func (s *server) newToken(ctx context.Context, in *struct{ Body api.NewToken }) (api.IssuedToken, error) {
	var lifetime time.Duration
	if ttl := in.Body.TTL; ttl != nil {
		if *ttl <= 0 || *ttl > maxTokenTTL {
			return api.IssuedToken{}, fleet.Invalidf(`ttl is %v; give a length of time above zero and under a century, such as "720h", or leave it out`, *ttl)
		}
		lifetime = time.Duration(*ttl)
	}
	token, err := s.People.NewToken(ctx, caller(ctx), in.Body.Name, in.Body.Access, lifetime)
	return api.IssuedToken{Token: showToken(token.Credential), Secret: token.Secret}, err
}

func (s *server) listTokens(ctx context.Context, in *Paging) (api.Page[api.Token], error) {
	tokens, err := s.People.Tokens(ctx, caller(ctx))
	if err != nil {
		return api.Page[api.Token]{}, err
	}
	return slicePage(*in, pageOf(tokens, "", showToken).Items)
}

func (s *server) revokeToken(ctx context.Context, in *byID) (*struct{}, error) {
	return nil, s.People.RevokeToken(ctx, caller(ctx), in.ID)
}

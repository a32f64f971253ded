package console

import (
	"context"
	"net/http"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *server) holdRoutes() {
	route(s, "GET /hold", http.StatusOK, "Get what a restore holds", s.getHold)
	route(s, "POST /hold/release", http.StatusOK, "Release all that a restore holds", s.releaseHold)
	route(s, "POST /commands/{id}/release", http.StatusOK, "Release a command", s.releaseCommand)
}

func (s *server) getHold(ctx context.Context, _ *struct{}) (api.Hold, error) {
	hold, err := s.Control.Hold(ctx)
	if err != nil {
		return api.Hold{}, err
	}
	first, err := s.commandsOn(ctx, Paging{Limit: api.MaxPageSize}, store.CommandQuery{Held: true})
	return api.Hold{CommandCount: hold.Commands, Commands: first.Items, Events: pageOf(hold.Events, "", showEvent).Items, Jobs: hold.Jobs}, err
}

func (s *server) releaseHold(ctx context.Context, _ *struct{}) (api.HoldSummary, error) {
	hold, err := s.Control.ReleaseHold(ctx, actor(ctx))
	return api.HoldSummary{Commands: hold.Commands, Events: len(hold.Events), Jobs: hold.Jobs}, err
}

func (s *server) releaseCommand(ctx context.Context, in *byID) (api.Command, error) {
	return commandAnswer(s.Control.Release(ctx, in.ID, actor(ctx)))
}

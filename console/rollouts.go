package console

import (
	"context"
	"net/http"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

func (s *server) rolloutRoutes() {
	route(s, "POST /commands/{id}/pause", http.StatusOK, "Pause a rollout", s.steerRollout(command.PauseRollout))
	route(s, "POST /commands/{id}/resume", http.StatusOK, "Resume a rollout", s.steerRollout(command.ResumeRollout))
	route(s, "POST /commands/{id}/abort", http.StatusOK, "Abort a rollout", s.steerRollout(command.AbortRollout))
}

func (s *server) steerRollout(action command.RolloutAction) func(context.Context, *byID) (api.Command, error) {
	return func(ctx context.Context, in *byID) (api.Command, error) {
		return commandAnswer(s.Control.SteerRollout(ctx, in.ID, action, actor(ctx)))
	}
}

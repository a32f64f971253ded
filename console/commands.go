package console

import (
	"context"
	"net/http"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *server) commandRoutes() {
	route(s, "POST /commands", http.StatusCreated, "Send a command", s.sendCommand)
	route(s, "POST /commands/preview", http.StatusOK, "Preview a command", s.previewCommand)
	route(s, "GET /commands", http.StatusOK, "List commands", s.listCommands)
	route(s, "GET /commands/{id}", http.StatusOK, "Get a command", s.getCommand)
	route(s, "POST /commands/{id}/cancel", http.StatusOK, "Cancel a command", s.cancelCommand)
	route(s, "POST /commands/{id}/undo", http.StatusOK, "Undo a command", s.undoCommand)
	route(s, "GET /limits", http.StatusOK, "Get the program's limits", s.getLimits)
	route(s, "GET /commands/{id}/deliveries", http.StatusOK, "List a command's deliveries", s.listDeliveries)
	route(s, "GET /devices/{id}/commands", http.StatusOK, "List a device's commands", s.deviceCommands)
}

func showTerms(c *command.Command) api.Terms {
	return api.Terms{
		Name:       c.Name,
		Params:     c.Params,
		Target:     c.Target,
		Priority:   c.Priority,
		TTL:        optional(c.TTL),
		StartsAt:   optional(c.StartsAt.UTC()),
		EndsAt:     optional(c.EndsAt.UTC()),
		ExpiresAt:  c.ExpiresAt.UTC(),
		ReplaceKey: c.ReplaceKey,
		Lasting:    c.Trait() == command.Lasting,
		Rollout:    c.Rollout,
	}
}

func showCommand(r *command.Record) api.Command {
	counts := r.Ledger.Counts()
	return api.Command{
		ID:        r.ID,
		Seq:       r.Seq,
		Terms:     showTerms(&r.Command),
		Replaces:  r.Replaces.ID,
		SentBy:    r.SentBy,
		CreatedAt: r.CreatedAt.UTC(),
		InForce:   r.InForce(time.Now()),
		OnHold:    r.OnHold(),
		Total:     counts.Total(),
		Counts:    counts,
		Progress:  r.Progress,

		LimitedBy:      r.Ledger.LimitedBy(),
		CancelDeclined: int(r.Ledger.Insisting().GetCardinality()),
	}
}

func commandAnswer(record *command.Record, err error) (api.Command, error) {
	if err != nil {
		return api.Command{}, err
	}
	return showCommand(record), nil
}

type commandOrder struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"A repeat with the same key sends nothing and gets the first command."`
	Body           command.CommandRequest
}

func (s *server) sendCommand(ctx context.Context, in *commandOrder) (api.Command, error) {
	return commandAnswer(s.Control.Send(ctx, control.Order{Request: in.Body, By: actor(ctx), IdempotencyKey: in.IdempotencyKey}))
}

func (s *server) previewCommand(ctx context.Context, in *struct{ Body command.CommandRequest }) (api.Preview, error) {
	p, err := s.Control.Preview(ctx, control.Order{Request: in.Body, By: actor(ctx)})
	return api.Preview{
		Terms: showTerms(&p.Command), Total: p.Total, Online: p.Online, Offline: p.Offline, Exempt: p.Exempt, Limited: p.Limited,
		LimitedBy: p.LimitedBy, Passed: p.Passed, ManyHomes: p.ManyHomes,
	}, err
}

func (s *server) getCommand(ctx context.Context, in *byID) (api.Command, error) {
	return commandAnswer(s.Store.Command(ctx, in.ID))
}

func (s *server) cancelCommand(ctx context.Context, in *byID) (api.Command, error) {
	command, err := commandAnswer(s.Control.Cancel(ctx, in.ID, actor(ctx)))
	if command.Lasting {
		command.Note = "canceling undoes nothing: devices that have this setting keep it; to give them back their own, undo the command"
	}
	return command, err
}

func (s *server) getLimits(context.Context, *struct{}) (api.Limits, error) {
	limits := s.Control.Limits
	return api.Limits{
		PerDay: fleet.Duration(limits.PerDay), Emergency: fleet.Duration(limits.Emergency),
		ResumeWithin: fleet.Duration(command.MaxReturn), CeilingC: limits.CeilingC,
	}, nil
}

type commandQuery struct {
	InForce bool `query:"in_force" doc:"Only timed commands that are acting, or are yet to."`
	Paging
}

func (s *server) listCommands(ctx context.Context, in *commandQuery) (api.Page[api.Command], error) {
	return s.commandsOn(ctx, in.Paging, store.CommandQuery{Timed: in.InForce})
}

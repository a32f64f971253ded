// Package commands has the routes that send commands, take them back, and tell what became of them.
package commands

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/console/internal/rest"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/devicetype"
	"github.com/kingfleet/kingfleet/internal/service"
	"github.com/kingfleet/kingfleet/internal/service/commands"
	"github.com/kingfleet/kingfleet/internal/service/settings"
	"github.com/kingfleet/kingfleet/internal/store"
)

type routes struct{ *service.All }

// Add adds the routes of commands and their deliveries.
func Add(a *rest.API, all *service.All) {
	r, s := routes{all}, all.Commands
	rest.Add(a, commands.MaySend, "POST /commands", "Send a command", rest.Shown(r.send, show), rest.Created)
	// A preview never waits its turn, as an emergency may need it.
	rest.Add(a, commands.MaySend, "POST /commands/preview", "Preview a command", r.preview)
	rest.Add(a, commands.MayRead, "GET /commands", "List commands", r.list)
	rest.Add(a, commands.MayRead, "GET /emergencies", "List the emergency commands in force", r.listEmergencies)
	rest.Add(a, commands.MayRead, "GET /commands/{id}", "Get a command", rest.Shown(rest.WithID(s.Command), show))
	rest.Add(a, commands.MaySend, "POST /commands/{id}/cancel", "Cancel a command", rest.Shown(rest.WithID(s.Cancel), showCanceled))
	rest.Add(a, commands.MaySend, "POST /commands/{id}/release", "Release a command", rest.Shown(rest.WithID(s.Release), show))
	rest.Add(a, commands.MaySend, "POST /commands/{id}/pause", "Pause a rollout", rest.Shown(rest.WithIDAnd(s.SteerRollout, command.PauseRollout), show))
	rest.Add(a, commands.MaySend, "POST /commands/{id}/resume", "Resume a rollout", rest.Shown(rest.WithIDAnd(s.SteerRollout, command.ResumeRollout), show))
	rest.Add(a, commands.MaySend, "POST /commands/{id}/abort", "Abort a rollout", rest.Shown(rest.WithIDAnd(s.SteerRollout, command.AbortRollout), show))
	rest.Add(a, settings.MayUndo, "POST /commands/{id}/undo", "Undo a command", r.undo)
	rest.Add(a, commands.MayRead, "GET /limits", "Get the program's limits", r.limits)

	rest.Add(a, commands.MayRead, "GET /commands/{id}/deliveries", "List a command's deliveries", r.listDeliveries)
	rest.AddRaw(a, commands.MayRead, "GET /commands/{id}/deliveries.csv", "Export a command's deliveries", r.exportDeliveries,
		rest.Returns("text/csv", "The columns device, state, reason and result."))
	rest.Add(a, commands.MayRead, "GET /devices/{id}/commands", "List a device's commands", r.history)
	rest.Add(a, commands.MayRead, "GET /devices/{id}/mailbox", "List the commands that wait for a device", r.mailbox)
}

func showTerms(c *command.Command) api.Terms {
	return api.Terms{
		Name:       c.Name,
		Params:     c.Params,
		Target:     api.Target(c.Target),
		Priority:   c.Priority,
		TTL:        rest.Optional(c.TTL),
		StartsAt:   rest.Optional(c.StartsAt.UTC()),
		EndsAt:     rest.Optional(c.EndsAt.UTC()),
		ExpiresAt:  c.ExpiresAt.UTC(),
		ReplaceKey: c.ReplaceKey,
		Lasting:    c.Trait() == devicetype.Lasting,
		Rollout:    (*api.RolloutPlan)(c.Rollout),
	}
}

func show(r *command.Record) api.Command {
	counts := r.Ledger.Counts()
	return api.Command{
		ID:        r.ID,
		Seq:       r.Seq,
		Terms:     showTerms(&r.Command),
		Replaces:  r.Replaces.ID,
		SentBy:    api.ShowActor(r.SentBy),
		CreatedAt: r.CreatedAt.UTC(),
		InForce:   r.InForce(time.Now()),
		OnHold:    r.OnHold(),
		Total:     counts.Total(),
		Counts:    counts,
		Progress:  (*api.RolloutProgress)(r.Progress),

		LimitedBy:      r.Ledger.LimitedBy(),
		CancelDeclined: int(r.Ledger.Insisting().GetCardinality()),
	}
}

func showCanceled(r *command.Record) api.Command {
	shown := show(r)
	if shown.Lasting {
		shown.Note = "canceling undoes nothing: devices that have this setting keep it; to give them back their own, undo the command"
	}
	return shown
}

type commandOrder struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"A repeat with the same key sends nothing and gets the first command."`
	Body           api.CommandRequest
}

func (r routes) send(ctx context.Context, by access.Caller, in *commandOrder) (*command.Record, error) {
	return r.Commands.Send(ctx, by, commands.Order{Request: in.Body.Model(), IdempotencyKey: in.IdempotencyKey})
}

func (r routes) preview(ctx context.Context, by access.Caller, in *rest.Body[api.CommandRequest]) (api.Preview, error) {
	p, err := r.Commands.Preview(ctx, by, commands.Order{Request: in.Body.Model()})
	return api.Preview{
		Terms: showTerms(&p.Command), Total: p.Total, Online: p.Online, Offline: p.Offline, Exempt: p.Exempt, Limited: p.Limited,
		LimitedBy: p.LimitedBy, Passed: p.Passed, ManyHomes: p.ManyHomes,
	}, err
}

func (r routes) limits(_ context.Context, by access.Caller, _ *struct{}) (api.Limits, error) {
	limits, err := r.Commands.ProgramLimits(by)
	return api.Limits{
		PerDay: fleet.Duration(limits.PerDay), Emergency: fleet.Duration(limits.Emergency),
		ResumeWithin: fleet.Duration(devicetype.MaxReturn), CeilingC: limits.CeilingC,
	}, err
}

type commandQuery struct {
	InForce bool `query:"in_force" doc:"Only timed commands that are acting, or are yet to."`
	rest.Paging
}

func (r routes) list(ctx context.Context, by access.Caller, in *commandQuery) (api.Page[api.Command], error) {
	return List(ctx, by, r.Commands, in.Paging, store.CommandQuery{Timed: in.InForce})
}

func (r routes) listEmergencies(ctx context.Context, by access.Caller, in *rest.Paging) (api.Page[api.Command], error) {
	return List(ctx, by, r.Commands, *in, store.CommandQuery{Emergencies: true})
}

// List shows a page of the commands that a query selects.
func List(ctx context.Context, by access.Caller, s *commands.Service, p rest.Paging, query store.CommandQuery) (api.Page[api.Command], error) {
	found, next, err := readPage(ctx, by, s, p, query)
	return rest.PageOf(found, next, func(d commands.Delivery) api.Command { return show(d.Command) }), err
}

func readPage(ctx context.Context, by access.Caller, s *commands.Service, p rest.Paging, query store.CommandQuery) (found []commands.Delivery, next string, err error) {
	before, err := p.Position()
	if err != nil {
		return nil, "", err
	}
	query.Before = command.Seq(before)
	found, more, err := s.List(ctx, by, query, commands.Bound{Count: p.Limit, Bytes: rest.MaxPageBytes})
	if more {
		next = rest.CursorAt(found[len(found)-1].Command.Seq)
	}
	return found, next, err
}

type undoOrder struct {
	ID     string `path:"id"`
	DryRun bool   `query:"dry_run" doc:"Says what would happen, and changes nothing."`
}

func (r routes) undo(ctx context.Context, by access.Caller, in *undoOrder) (api.Undo, error) {
	undo, err := r.Settings.Undo(ctx, by, in.ID, in.DryRun)
	if err != nil {
		return api.Undo{}, err
	}
	return api.Undo{
		Undoes: undo.Original.ID, DryRun: in.DryRun, Withdraws: undo.Withdraws, Values: api.Each(undo.Values, showUndoValue),
		Already: undo.Already, Changed: undo.Changed, Unreached: undo.Unreached, Inactive: undo.Inactive,
		UnknownCount: undo.Unknown, Unknown: undo.FirstUnknown,
	}, nil
}

func showUndoValue(v settings.Value) api.UndoValue {
	request := settings.RequestFor(v.Setting)
	return api.UndoValue{Command: v.Command, Name: request.Name, Params: request.Params, Devices: v.Devices, Exempt: v.Exempt, Limited: v.Limited}
}

package store

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/devicetype"
	"github.com/kingfleet/kingfleet/internal/store/commandrules"
)

type urgentKey struct{}

// Urgent marks the work under a context as an emergency's: the command itself, its replies,
// or its end. Such work waits for at most one transaction that is not so marked.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

// Routine undoes Urgent, for bulk work that an emergency leaves behind.
func Routine(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, false) }

// IsUrgent reports whether ctx is an emergency's.
func IsUrgent(ctx context.Context) bool { return ctx.Value(urgentKey{}) == true }

// toAccept makes ctx urgent for an emergency, and for a command that restores while any emergency is in force.
func (s *Store) toAccept(ctx context.Context, submission commandrules.Submission) context.Context {
	if submission.Command.Trait() == devicetype.Restores && !isEmergency(submission) {
		// If this read fails, so will the write, which says why.
		live, _ := s.ListCommands(Urgent(ctx), CommandQuery{Emergencies: true, Limit: 1})
		return urgentIf(ctx, len(live) > 0)
	}
	return urgentIf(ctx, isEmergency(submission))
}

// toChange makes ctx urgent if a command is an emergency.
func (s *Store) toChange(ctx context.Context, id string) context.Context {
	record, err := s.Command(Urgent(ctx), id)
	return urgentIf(ctx, err == nil && record.Priority == command.Emergency)
}

func urgentIf(ctx context.Context, urgent bool) context.Context {
	if urgent {
		return Urgent(ctx)
	}
	return ctx
}

func isEmergency(s commandrules.Submission) bool { return s.Command.Priority == command.Emergency }

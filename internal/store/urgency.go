package store

import (
	"context"
	"slices"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// ToAccept makes ctx urgent for an emergency, and for a restore while any emergency is in force.
func ToAccept(ctx context.Context, history CommandHistory, s Submission) context.Context {
	if s.Command.Name == command.Restore && !isEmergency(s) {
		// If this read fails, so will the write, which says why.
		if live, _ := history.ListCommands(Urgent(ctx), CommandQuery{Emergencies: true, Limit: 1}); len(live) > 0 {
			return Urgent(ctx)
		}
	}
	return ToSend(ctx, s)
}

// ToSend makes ctx urgent if any of the submissions is an emergency.
func ToSend(ctx context.Context, submissions ...Submission) context.Context {
	if slices.ContainsFunc(submissions, isEmergency) {
		return Urgent(ctx)
	}
	return ctx
}

// ToStep makes ctx urgent if any of the steps sends an emergency.
func ToStep(ctx context.Context, steps []Step) context.Context {
	for _, step := range steps {
		if slices.ContainsFunc(step.Runs, func(run RunWrite) bool { return run.Command != nil && isEmergency(*run.Command) }) {
			return Urgent(ctx)
		}
	}
	return ctx
}

// ToChange makes ctx urgent if a command is an emergency.
func ToChange(ctx context.Context, history CommandHistory, id string) context.Context {
	if record, err := history.Command(Urgent(ctx), id); err == nil && record.Priority == command.Emergency {
		return Urgent(ctx)
	}
	return ctx
}

func isEmergency(s Submission) bool { return s.Command.Priority == command.Emergency }

package console

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/service/settings"
)

type undoOrder struct {
	ID     string `path:"id"`
	DryRun bool   `query:"dry_run" doc:"Says what would happen, and changes nothing."`
}

func (s *server) undoCommand(ctx context.Context, in *undoOrder) (api.Undo, error) {
	service := settings.Service{Control: s.Control, Registry: s.Registry, Store: s.Store, Readings: s.Readings}
	undo, err := service.Undo(ctx, in.ID, actor(ctx), in.DryRun)
	if err != nil {
		return api.Undo{}, err
	}
	shown := api.Undo{
		Undoes: undo.Original.ID, DryRun: in.DryRun, Withdraws: undo.Withdraws, Values: []api.UndoValue{},
		Already: undo.Already, Changed: undo.Changed, Unreached: undo.Unreached, Inactive: undo.Inactive,
		UnknownCount: int(undo.Unknown.GetCardinality()), Unknown: service.IDs(undo.Unknown, api.MaxUnknownListed),
	}
	for _, value := range undo.Values {
		request := value.Setting.Request()
		shown.Values = append(shown.Values, api.UndoValue{
			Command: value.Command, Name: request.Name, Params: request.Params, Devices: value.Devices, Exempt: value.Exempt, Limited: value.Limited,
		})
	}
	return shown, nil
}

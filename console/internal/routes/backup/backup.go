// Package backup has the routes that take a backup, and that release what a restored server holds.
package backup

import (
	"context"
	"io"

	"github.com/danielgtaylor/huma/v2"

	"github.com/kingfleet/kingfleet/console/internal/rest"
	commandroutes "github.com/kingfleet/kingfleet/console/internal/routes/commands"
	demandroutes "github.com/kingfleet/kingfleet/console/internal/routes/demand"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/service"
	"github.com/kingfleet/kingfleet/internal/service/backup"
	"github.com/kingfleet/kingfleet/internal/store"
)

type routes struct{ *service.All }

// Add adds the routes of backups and of the hold.
func Add(a *rest.API, all *service.All) {
	r, s := routes{all}, all.Backup
	// A backup changes nothing, but takes everything.
	rest.AddRaw(a, backup.MayTake, "GET /backup", "Download a backup", rest.Shown(rest.Plain(s.Take), download),
		rest.Audited, rest.Returns(api.BackupType, "The data folder, for kingfleet restore."))
	rest.Add(a, backup.MayReadHold, "GET /hold", "Get what a restore holds", r.hold)
	rest.Add(a, backup.MayReleaseHold, "POST /hold/release", "Release all that a restore holds", rest.Shown(rest.Plain(s.ReleaseHold), summarize))
}

func download(write func(io.Writer) error) *huma.StreamResponse {
	return rest.Download(api.BackupType, "", write)
}

func summarize(h backup.Hold) api.HoldSummary {
	return api.HoldSummary{Commands: h.Commands, Events: len(h.Events), Jobs: h.Jobs, Configurations: len(h.Configurations)}
}

func (r routes) hold(ctx context.Context, by access.Caller, _ *struct{}) (api.Hold, error) {
	hold, err := r.Backup.Hold(ctx, by)
	if err != nil {
		return api.Hold{}, err
	}
	first, err := commandroutes.List(ctx, by, r.Commands, rest.Paging{Limit: api.MaxPageSize}, store.CommandQuery{Held: true})
	return api.Hold{
		CommandCount: hold.Commands, Commands: first.Items, Events: api.Each(hold.Events, demandroutes.Show), Jobs: hold.Jobs,
		Configurations: hold.Configurations,
	}, err
}

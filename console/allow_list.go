package console

import (
	"context"
	"net/http"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/format/devicefile"
	"github.com/kingfleet/kingfleet/internal/format/sheet"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *server) allowListRoutes() {
	route(s, "POST /allow-list", http.StatusCreated, "Add an entry to the allow list", s.addAllowEntry)
	route(s, "GET /allow-list", http.StatusOK, "List the allow list", s.listAllowEntries)
	route(s, "GET /allow-list/{id}", http.StatusOK, "Get an entry of the allow list", s.getAllowEntry)
	register(s, operation("DELETE /allow-list/{id}", http.StatusNoContent, "Remove an entry from the allow list"), s.removeAllowEntry)
	route(s, "POST /allow-list/import", http.StatusOK, "Import an allow list", s.importAllowList)
	s.takesFile("/allow-list/import", "A CSV, TSV or XLSX file with the columns id and secret, alone or in a form.", api.FilePart)
}

func showAllowEntry(e device.AllowEntry) api.AllowEntry {
	return api.AllowEntry{ID: e.ID, ProfileEdit: e.Profile, AddedAt: e.AddedAt, ClaimedAt: e.ClaimedAt}
}

func (s *server) addAllowEntry(ctx context.Context, in *struct{ Body device.Allowance }) (api.AllowEntry, error) {
	entry, err := s.Control.AllowOne(ctx, in.Body)
	return showAllowEntry(entry), err
}

func (s *server) getAllowEntry(ctx context.Context, in *byID) (api.AllowEntry, error) {
	entry, err := s.Control.AllowEntry(ctx, in.ID)
	return showAllowEntry(entry), err
}

func (s *server) removeAllowEntry(ctx context.Context, in *byID) (*struct{}, error) {
	return nil, s.Control.Disallow(ctx, in.ID)
}

func (s *server) listAllowEntries(ctx context.Context, in *Paging) (api.Page[api.AllowEntry], error) {
	entries, err := s.Control.AllowList(ctx, in.Cursor, in.Limit+1)
	var next string
	if len(entries) > in.Limit {
		entries, next = entries[:in.Limit], entries[in.Limit-1].ID
	}
	return pageOf(entries, next, showAllowEntry), err
}

func (s *server) importAllowList(ctx context.Context, in *Upload) (result api.AllowResult, err error) {
	done, err := s.awaitTurnToImport(ctx)
	if err != nil {
		return result, err
	}
	defer done()

	var list *devicefile.AllowList
	err = in.read(map[string]partReader{api.FilePart: func(source sheet.Source) (err error) {
		list, err = devicefile.ReadAllowList(source)
		return err
	}})
	if err != nil {
		return result, err
	}
	store.AuditOf(ctx).Note("rows", len(list.Allowances))
	counts, err := s.Control.Allow(ctx, list.Allowances, in.options())
	notes := append([]string{}, list.Notes...)
	twins := s.Control.RemarkOnCase(idsOf(list.Allowances, func(a device.Allowance) string { return a.ID }))
	return api.AllowResult{DryRun: in.DryRun, AllowCounts: counts, Notes: append(notes, twins...), Columns: list.Columns}, err
}

package console

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/format/devicefile"
	"github.com/kingfleet/kingfleet/internal/store"
)

const csvMediaType = "text/csv; charset=utf-8"

func (s *server) importUndoRoutes() {
	op := operation("GET /audit/{seq}/undo.csv", http.StatusOK, "Get the file that undoes an import")
	op.Responses = map[string]*huma.Response{"200": {
		Description: "An import file with the old values.", Content: map[string]*huma.MediaType{csvMediaType: {}},
	}}
	register(s, op, s.getUndoFile)
}

// undoFile returns an import file that gives the devices their old values.
func undoFile(updated []control.UpdatedDevice) string {
	edits := make([]device.Enrollment, len(updated))
	for i, dev := range updated {
		edits[i] = device.Enrollment{ID: dev.ID, ProfileEdit: dev.Old}
	}
	var file strings.Builder
	_ = devicefile.WriteEdits(&file, edits) // a Builder never fails
	return file.String()
}

type auditEntryPath struct {
	Seq uint64 `path:"seq"`
}

type undoAnswer struct {
	ContentType string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte
}

func (s *server) getUndoFile(ctx context.Context, in *auditEntryPath) (*undoAnswer, error) {
	entries, err := s.Store.ListAudit(ctx, store.AuditQuery{Before: in.Seq + 1, Limit: 1})
	if err != nil {
		return nil, err
	}
	var updated []control.UpdatedDevice
	switch {
	case len(entries) == 0 || entries[0].Seq != in.Seq || json.Unmarshal(entries[0].Details[control.AuditedChanges], &updated) != nil:
		return nil, fleet.NotFoundf("audit entry %d is not an import that changed enrolled devices; check its seq", in.Seq)
	case entries[0].Details[control.AuditedOmissions] != nil:
		return nil, fleet.Conflictf("the import changed more than its audit entry holds; use the undo file that the import itself gave")
	}
	return &undoAnswer{csvMediaType, `attachment; filename="undo.csv"`, []byte(undoFile(updated))}, nil
}

package console

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/format/sheet"
)

func (s *server) deliveryExportRoutes() {
	op := operation("GET /commands/{id}/deliveries.csv", http.StatusOK, "Export a command's deliveries")
	op.Responses = map[string]*huma.Response{"200": {
		Description: "The columns device, state, reason and result.",
		Content:     map[string]*huma.MediaType{"text/csv": {}},
	}}
	register(s, op, s.exportDeliveries)
}

type deliveryExport struct {
	ID    string                `path:"id"`
	State command.DeliveryState `query:"state"`
}

func (s *server) exportDeliveries(ctx context.Context, in *deliveryExport) (*huma.StreamResponse, error) {
	query := &deliveryQuery{ID: in.ID, State: in.State, Paging: Paging{Limit: api.MaxPageSize}}
	page, err := s.listDeliveries(ctx, query)
	if err != nil {
		return nil, err
	}
	rows := func(yield func([]string) bool) {
		for wanted := yield([]string{"device", "state", "reason", "result"}); wanted; {
			for _, d := range page.Items {
				wanted = wanted && yield([]string{d.Device, string(d.State), d.Reason, string(d.Result)})
			}
			if query.Cursor = page.Next; page.Next == "" {
				return
			}
			if page, err = s.listDeliveries(ctx, query); err != nil {
				panic(http.ErrAbortHandler) // a file that is cut short must not look whole
			}
		}
	}
	return &huma.StreamResponse{Body: func(out huma.Context) {
		out.SetHeader("Content-Type", "text/csv; charset=utf-8")
		out.SetHeader("Content-Disposition", `attachment; filename="deliveries.csv"`)
		_ = sheet.WriteCSV(out.BodyWriter(), rows) // fails only if the caller has gone
	}}, nil
}

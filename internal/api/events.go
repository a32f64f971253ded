package api

import (
	"context"
	"encoding/csv"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
)

// An Event is a demand-response event and its progress.
type Event struct {
	ID string `json:"id"`
	event.EventTerms
	Phase      event.EventPhase `json:"phase" enum:"scheduled,precooling,shedding,restoring,finished,canceled"`
	OnHold     bool             `json:"on_hold" doc:"Whether a restored server keeps it from calling any home until it is released."`
	CreatedBy  access.Actor     `json:"created_by"`
	CreatedAt  time.Time        `json:"created_at"`
	PlannedAt  *time.Time       `json:"planned_at" doc:"When its devices were chosen."`
	CanceledAt *time.Time       `json:"canceled_at"`
	FinishedAt *time.Time       `json:"finished_at" doc:"When its final report was stored."`

	EstimatedKW *float64 `json:"estimated_kw" doc:"The reduction by which it is being steered. For evidence, see its report."`
	Called      int      `json:"called"`
	Reserves    int      `json:"reserves"`
	Control     int      `json:"control"`
	OptOuts     int      `json:"opt_outs"`

	Calls []EventCall `json:"calls"`
}

// An EventCall is one command that an event has sent.
type EventCall struct {
	Kind        event.CallKind `json:"kind" enum:"precool,shed,renew,release,spare"`
	CommandID   string         `json:"command_id"`
	Devices     int            `json:"devices"`
	From        time.Time      `json:"from"`
	Until       time.Time      `json:"until"`
	DutyPercent float64        `json:"duty_percent"`
}

func eventPath(id string) string { return "/events/" + url.PathEscape(id) }

// PreviewEvent says what an event would do. It stores nothing.
func (c *Client) PreviewEvent(ctx context.Context, request event.EventRequest) (event.EventPreview, error) {
	return Call[event.EventPreview](ctx, c, http.MethodPost, "/events/preview", request)
}

// CreateEvent schedules an event. With a key, it is safe to repeat.
func (c *Client) CreateEvent(ctx context.Context, request event.EventRequest, idempotencyKey string) (Event, error) {
	return postOnce[Event](ctx, c, "/events", request, idempotencyKey)
}

// Event returns one event.
func (c *Client) Event(ctx context.Context, id string) (Event, error) {
	return Call[Event](ctx, c, http.MethodGet, eventPath(id), nil)
}

// Events yields all events, or only those that have not finished, newest first.
func (c *Client) Events(ctx context.Context, onlyOpen bool) iter.Seq2[Event, error] {
	return List[Event](ctx, c, "/events", url.Values{"open": {strconv.FormatBool(onlyOpen)}})
}

// EditEvent extends an event, or changes how much it asks for.
func (c *Client) EditEvent(ctx context.Context, id string, edit event.EventEdit) (Event, error) {
	return Call[Event](ctx, c, http.MethodPatch, eventPath(id), edit)
}

// CancelEvent ends an event, and withdraws its commands.
func (c *Client) CancelEvent(ctx context.Context, id string) (Event, error) {
	return Call[Event](ctx, c, http.MethodPost, eventPath(id)+"/cancel", nil)
}

// EventReport returns what an event has delivered.
func (c *Client) EventReport(ctx context.Context, id string) (event.EventReport, error) {
	return Call[event.EventReport](ctx, c, http.MethodGet, eventPath(id)+"/report", nil)
}

// Measure sets some devices' load in a past window against their baseline. It stores nothing.
func (c *Client) Measure(ctx context.Context, request event.MeasurementRequest) (event.Measurement, error) {
	return Call[event.Measurement](ctx, c, http.MethodPost, "/measurements", request)
}

// WriteReportCSV writes a report's series. A missing figure is an empty cell. No
// cell holds a user's text, so none needs guarding from a spreadsheet.
func WriteReportCSV(out io.Writer, report event.EventReport) error {
	rows := [][]string{{
		"start", "end", "phase", "load_kw", "control_kw", "baseline_kw",
		"delivered_kw", "low_kw", "high_kw", "delivered_kwh", "low_kwh", "high_kwh",
	}}
	for _, w := range report.Series {
		row := []string{w.Start.Format(time.RFC3339), w.End.Format(time.RFC3339), string(w.Phase)}
		for _, figure := range []*float64{w.LoadKW, w.ControlKW, w.BaselineKW, w.DeliveredKW, w.LowKW, w.HighKW, w.DeliveredKWh, w.LowKWh, w.HighKWh} {
			cell := ""
			if figure != nil {
				cell = strconv.FormatFloat(*figure, 'f', -1, 64)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(out).WriteAll(rows)
}

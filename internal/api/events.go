package api

import (
	"encoding/csv"
	"io"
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

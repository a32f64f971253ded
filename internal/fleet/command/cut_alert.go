package command

import "github.com/kingfleet/kingfleet/internal/fleet/alert"

// AlertServiceCut is raised when a setting with no end cuts the service of more than one home.
const AlertServiceCut alert.Kind = "cooling_stopped"

// CutAlert is that alert, for a command that has just been accepted.
func (r *Record) CutAlert() alert.Alert {
	return alert.Alert{Kind: AlertServiceCut, Command: r.ID, About: r.Name}.Incident(r.CreatedAt,
		"%s gave %d devices %s, which stops their cooling and has no end; to take it back, undo the command",
		r.SentBy.Name, r.Ledger.Addressees().GetCardinality(), r.Describe())
}

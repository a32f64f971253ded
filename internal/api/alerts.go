package api

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/alert"
)

// An Alert gathers the incidents of one kind and subject.
type Alert struct {
	ID      string     `json:"id"`
	Kind    alert.Kind `json:"kind"`
	JobID   string     `json:"job_id"`
	Job     string     `json:"job"`
	Device  string     `json:"device,omitempty"`
	Command string     `json:"command,omitempty"`
	About   string     `json:"about,omitempty"`
	RunID   string     `json:"run_id"`
	Message string     `json:"message"`
	Count   int        `json:"count"`
	FirstAt time.Time  `json:"first_at"`
	LastAt  time.Time  `json:"last_at"`
	Posting Posting    `json:"posting,omitzero"`
}

// A Posting says how far the webhook has been told of an alert.
type Posting struct {
	Count     int       `json:"count"`
	NotBefore time.Time `json:"not_before,omitzero"`
	PostedAt  time.Time `json:"posted_at,omitzero"`
	Failures  int       `json:"failures,omitempty"`
	Error     string    `json:"error,omitempty"`
}

func ShowAlert(a alert.Alert) Alert {
	return Alert{
		ID: a.ID, Kind: a.Kind, JobID: a.JobID, Job: a.Job, Device: a.Device, Command: a.Command, About: a.About, RunID: a.RunID,
		Message: a.Message, Count: a.Count, FirstAt: a.FirstAt, LastAt: a.LastAt, Posting: Posting(a.Posting),
	}
}

// Package alert gathers incidents into alerts, and says when each is posted.
package alert

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	// Window is both the longest quiet within one alert and the shortest time between its posts.
	Window = 5 * time.Minute

	// alertShelfLife is how long after its last incident an alert is still worth posting.
	alertShelfLife = 24 * time.Hour

	maxPostBackoff = time.Minute
)

// A Kind says what went wrong.
type Kind string

// An Alert gathers the incidents of one kind and subject that follow closely on one another.
type Alert struct {
	ID      string    `json:"id"`
	Kind    Kind      `json:"kind"`
	JobID   string    `json:"job_id"`
	Job     string    `json:"job"`               // its title
	Device  string    `json:"device,omitempty"`  // in place of a job
	Command string    `json:"command,omitempty"` // an id, likewise
	About   string    `json:"about,omitempty"`   // anything else, in words, such as "scale unit 3"
	RunID   string    `json:"run_id"`            // of the latest incident
	Message string    `json:"message"`           // likewise
	Count   int       `json:"count"`
	FirstAt time.Time `json:"first_at"`
	LastAt  time.Time `json:"last_at"`

	Posting Posting `json:"posting,omitzero"`
}

// Incident returns a, which names a kind and a subject, as one incident at now.
func (a Alert) Incident(now time.Time, format string, args ...any) Alert {
	a.Message, a.Count, a.FirstAt, a.LastAt = fmt.Sprintf(format, args...), 1, now.UTC(), now.UTC()
	return a
}

// Subject tells apart the things that alerts are about.
func (a Alert) Subject() string {
	switch {
	case a.Device != "":
		return "device/" + a.Device
	case a.Command != "":
		return "command/" + a.Command
	case a.About != "":
		return "about/" + a.About
	}
	return a.JobID
}

// A Posting says how far the webhook has been told of an alert.
type Posting struct {
	Count     int       `json:"count"` // the incidents that need no further post
	NotBefore time.Time `json:"not_before,omitzero"`
	PostedAt  time.Time `json:"posted_at,omitzero"`
	Failures  int       `json:"failures,omitempty"` // since the last success
	Error     string    `json:"error,omitempty"`
}

// Absorb adds an incident of the same subject and kind to the alert, unless the alert has gone quiet.
func (a *Alert) Absorb(incident Alert) bool {
	if incident.LastAt.Sub(a.LastAt).Abs() > Window { // one dated by a clock that was ahead is not posted until then
		return false
	}
	a.Job, a.RunID, a.Message, a.LastAt = incident.Job, incident.RunID, incident.Message, incident.LastAt
	a.Count++
	return true
}

// PostAt returns when the alert is next to be posted, and false if there is nothing new to post.
func (a Alert) PostAt() (time.Time, bool) {
	return cmp.Or(a.Posting.NotBefore, a.FirstAt), a.Count > a.Posting.Count
}

// Stale reports whether the alert is too old to be news.
func (a Alert) Stale(now time.Time) bool { return now.Sub(a.LastAt) > alertShelfLife }

// Posted returns the posting after the webhook has taken the alert.
func (a Alert) Posted(now time.Time) Posting {
	return Posting{Count: a.Count, PostedAt: now.UTC(), NotBefore: now.Add(Window).UTC()}
}

// NotPosted returns the posting after a failure: to be tried again, unless the alert is stale.
func (a Alert) NotPosted(reason string, now time.Time) Posting {
	p := a.Posting
	p.NotBefore = now.Add(min(time.Second<<min(p.Failures, 10), maxPostBackoff)).UTC()
	p.Failures++
	p.Error = fleet.Printable(reason, fleet.MaxReasonLength)
	if a.Stale(now) {
		p.Count = a.Count
	}
	return p
}

package api

import (
	"net/http"

	"github.com/kingfleet/kingfleet/internal/format/sheet"
)

// ProblemType is the media type of a Problem.
const ProblemType = "application/problem+json"

// A Problem is an error as RFC 9457 describes it.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail" doc:"The cause and the fix."`

	Errors []sheet.Fault `json:"errors,omitempty" doc:"The faults of a file, by row."`
	Titles []string      `json:"titles,omitempty" doc:"The titles of a refused file's columns, which the parameter column can map."`

	Position int `json:"position,omitempty" doc:"Of a mistake in a query, in characters from 1."`

	Changes []EditedField `json:"changes,omitempty" doc:"With 412, what differs from the version in If-Match."`
}

// NewProblem returns a problem that its status and detail fully describe.
func NewProblem(status int, detail string) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: detail}
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus and ContentType tell huma how to send the problem.
func (p *Problem) GetStatus() int            { return p.Status }
func (p *Problem) ContentType(string) string { return ProblemType }

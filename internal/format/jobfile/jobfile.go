// Package jobfile reads and writes jobs as YAML, with the fields of the REST
// API. Whether a job is valid is left to the server.
package jobfile

import (
	"errors"
	"io"

	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/format/yamlfile"
)

// A Job is one job of a file.
type Job struct {
	job.Spec
	Paused *bool `json:"paused,omitempty"` // nil leaves a stored job as it is
	Line   int   `json:"-"`
}

// Read returns the jobs of a file, each of whose documents is a job, a list of
// jobs, or such a list under the key "jobs".
func Read(r io.Reader) (jobs []Job, err error) {
	roots, err := yamlfile.Documents(r)
	if err != nil {
		return nil, err
	}
	for _, root := range roots {
		for _, node := range yamlfile.Items(root, "jobs") {
			job, err := yamlfile.Decode[Job](node, "a job")
			if err != nil {
				return nil, err
			}
			job.Line = node.Line
			jobs = append(jobs, job)
		}
	}
	if len(jobs) == 0 {
		return nil, errors.New("it holds no job; `kingfleet jobs export` shows the form")
	}
	return jobs, nil
}

// Write writes jobs as a list that Read takes back unchanged.
func Write(w io.Writer, jobs []Job) error { return yamlfile.Write(w, append([]Job{}, jobs...)) }

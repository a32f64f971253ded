package jobs

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

// TestScript runs a script so that it changes nothing, and returns a run that is not
// stored, even if the script fails. If jobID is not empty, the script sees that job's state.
func (s *Service) TestScript(ctx context.Context, by access.Caller, source string, params json.RawMessage, timeout fleet.Duration, jobID string) (job.Run, error) {
	if err := MayScript.Check(by); err != nil {
		return job.Run{}, err
	}
	if strings.TrimSpace(source) == "" {
		return job.Run{}, fleet.Invalidf("script is empty; give the body of a Go function")
	}
	spec := job.Spec{Name: "test", Script: source, Params: params, Timeout: timeout}.WithDefaults()
	err := spec.Validate(time.Now())
	if err == nil && jobID != "" {
		_, err = s.store.Job(ctx, jobID)
	}
	if err != nil {
		return job.Run{}, err
	}
	return s.Engine.TestScript(ctx, spec, jobID), nil
}

// SecretNames lists what scripts may use by name.
func (s *Service) SecretNames(by access.Caller) (values, databases []string, err error) {
	if err := MayScript.Check(by); err != nil {
		return nil, nil, err
	}
	values, databases = s.Engine.SecretNames()
	return values, databases, nil
}

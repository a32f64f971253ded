package e2e

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/internal/api"
)

func TestJobRoutesAnswerAndRefuse(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(1)
	const later = `"cron":"0 0 0 1 1 ? 2099"`
	job := s.addJob(`{"name":"a",` + later + `,"command":{"name":"blink","target":{"all":true}}}`)
	s.addJob(`{"name":"b","group":"ops",` + later + `,"http":{"url":"billing/flush"}}`)

	for _, step := range []struct {
		request, body string
		refusal       int
		has           string
	}{
		{"GET /jobs/ID", "", 0, `"next_run_at":"2099-01-01T00:00:00Z"`},
		{"GET /jobs/nope", "", 404, "no job"},
		{"GET /jobs?limit=1", "", 0, `"next":"L2E"`},
		{"GET /jobs?cursor=L2E", "", 0, `"name":"b"`},
		{"GET /jobs?cursor=!", "", 422, "cursor"},
		{"GET /job-groups", "", 0, `{"name":"ops","jobs":1}`},
		{"POST /jobs", `{"name":"a",` + later + `,"script":"return 1"}`, 409, "already a job"},
		{"POST /jobs", `{"name":"c","cron":"0 0 14 * * 8","script":"return 1"}`, 422, "day of week 8"},
		{"POST /jobs", `{"name":"c","cron":"0 0 0 30 2 ?","script":"return 1"}`, 422, "cron"},
		{"POST /jobs", `{"name":"c","cron":"0 0 0 1 1 ? 2001","script":"return 1"}`, 422, "no time left"},
		{"POST /jobs", `{"name":"c",` + later + `,"zone":"Mars/Base","script":"return 1"}`, 422, "time zone"},
		{"POST /jobs", `{"name":"c",` + later + `,"script":"\nimport \"os\"\nos.Exit(1)"}`, 422, "line 2"},
		{"POST /jobs", `{"name":"c",` + later + `,"script":"return 1","retry":3}`, 422, "retry"},
		{"POST /jobs", `{"name":"c",` + later + `,"http":{"url":"ftp://host/x"}}`, 422, "namespace"},
		{"POST /jobs", `{"name":"c",` + later + `,"command":{"name":"x","target":{"device":"ac-9"}}}`, 422, "ac-9"},
		{"POST /jobs", `{"name":"c",` + later + `,"command":{"name":"x","target":{"all":true,"feeder":null}}}`, 422, "null"},

		{"POST /jobs/ID/run", "", 0, `"status":"`},
		{"POST /jobs/ID/run", `{"params":[1]}`, 422, "object"},
		{"GET /jobs/ID/runs?status=done", "", 422, "use one of"},
		{"POST /runs/nope/cancel", "", 404, "no run"},
		{"POST /scripts/test", `{"script":"return 1 +"}`, 0, `"status":"failed","error":"line 1`},
		{"POST /scripts/test", `{"script":"return 2"}`, 0, `"result":2,"log":"","commands":[]`},

		{"PUT /jobs/ID", `{"version":1,"name":"a",` + later + `,"script":"return 1"}`, 0, `"version":2`},
		{"PUT /jobs/ID", `{"version":1,"name":"a",` + later + `,"script":"return 3"}`, 409, "based on version 1"},
		{"PUT /jobs/ID", `{"version":2,"name":"a",` + later + `,"script":"return 1"}`, 0, `"version":2`},
		{"GET /jobs/ID/changes?from=1&to=2", "", 0, `{"field":"script","to":"return 1"}`},
		{"GET /jobs/ID/changes?from=0&to=2", "", 404, "no version 0"},
		{"POST /jobs/ID/versions/1/restore", `{"version":1}`, 409, "based on version 1"},
		{"GET /jobs/ID/versions?limit=1", "", 0, `"next":"2"`},
		{"POST /scheduler/pause", "", 0, `"paused":true`},
		{"DELETE /jobs/ID", "", 0, ""},
		{"GET /jobs/ID/runs", "", 404, "no job"},

		{"PUT /namespaces/billing/instances/127.0.0.1:9", "", 0, `"expires_at"`},
		{"PUT /namespaces/billing/instances/host", "", 422, "host"},
		{"GET /namespaces", "", 0, `"address":"127.0.0.1:9"`},
		{"DELETE /namespaces/billing/instances/127.0.0.1:9", "", 0, ""},
		{"GET /namespaces", "", 0, `"items":[]`},
	} {
		method, path, _ := strings.Cut(strings.Replace(step.request, "ID", job.ID, 1), " ")
		var body any
		if step.body != "" {
			body = json.RawMessage(step.body)
		}
		answer, err := api.Call[json.RawMessage](t.Context(), s.api, method, path, body)
		problem, refused := errors.AsType[*api.Problem](err)
		if !refused {
			must(t, err)
			problem = &api.Problem{Detail: string(answer)}
		}
		if problem.Status != step.refusal || !strings.Contains(problem.Detail, step.has) {
			t.Errorf("%s %s: got %d %s, want %d %s", step.request, step.body, problem.Status, problem.Detail, step.refusal, step.has)
		}
	}
}

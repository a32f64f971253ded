package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// addJob creates a job, written as its JSON body.
func (s *server) addJob(body string, args ...any) api.Job {
	s.t.Helper()
	job, err := api.Call[api.Job](s.t.Context(), s.api, http.MethodPost, "/jobs", json.RawMessage(fmt.Sprintf(body, args...)))
	must(s.t, err)
	return job
}

// runsOf returns a job's runs, oldest first.
func (s *server) runsOf(job api.Job, status job.RunStatus) []api.Run {
	s.t.Helper()
	runs, err := api.Collect(s.api.Runs(s.t.Context(), job.ID, status), 0)
	must(s.t, err)
	slices.Reverse(runs)
	return runs
}

func (s *server) awaitRuns(job api.Job, status job.RunStatus, count int) (runs []api.Run) {
	s.t.Helper()
	testbed.Eventually(s.t, fmt.Sprintf("%d %s runs of %s", count, status, job.Name), func() bool {
		runs = s.runsOf(job, status)
		return len(runs) >= count
	})
	return runs
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

func TestKilledRunIsLostAndItsQueueSurvives(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(1)
	j := s.addJob(`{"name":"long","cron":"* * * * * ?","overlap":"queue","timeout":"1h","script":%q}`,
		`fleet.Device("ac-0").Send("blink", nil); log.Info("sent"); time.Sleep(time.Hour)`)
	waiting := s.awaitRuns(j, job.RunQueued, 1)[0]
	testbed.Eventually(t, "the log to be stored", func() bool { return s.runsOf(j, job.RunRunning)[0].Log != "" })

	s.kill()
	s.start()
	lost := s.awaitRuns(j, job.RunLost, 1)
	if len(lost) != 1 || len(lost[0].Commands) != 1 || !strings.Contains(lost[0].Log, "sent") {
		t.Fatalf("the lost runs are %+v", lost)
	}
	if running := s.awaitRuns(j, job.RunRunning, 1); len(running) != 1 || running[0].ID != waiting.ID {
		t.Fatalf("the running runs are %+v, want only %s", running, waiting.ID)
	}
	wantText(t, s.cli("alerts"), "a run was lost")

	s.terminate(t)
	s.start()
	wantText(t, s.awaitRuns(j, job.RunLost, 2)[1].Error, "stopped")
}

func TestEverySecondHasOneRunOrIsMissedAcrossKills(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(1)
	j := s.addJob(`{"name":"tick","cron":"* * * * * ?","command":{"name":"blink","target":{"all":true}}}`)
	for kills := 1; kills <= 2; kills++ {
		s.awaitRuns(j, job.RunSucceeded, kills)
		s.kill()
		back := time.Now().Add(2 * time.Second)
		testbed.Eventually(t, "two times to pass", func() bool { return time.Now().After(back) })
		s.start()
		s.awaitRuns(j, job.RunMissed, kills)
	}
	s.cli("jobs", "pause", "tick")

	next, sent := j.CreatedAt.Truncate(time.Second).Add(time.Second), 0
	for _, run := range s.runsOf(j, "") {
		if !run.ScheduledAt.Equal(next) {
			t.Fatalf("the run after %v is for %v", next.Add(-time.Second), run.ScheduledAt)
		}
		next, sent = next.Add(time.Duration(max(run.MissedCount, 1))*time.Second), sent+len(run.Commands)
	}
	commands, err := api.Collect(api.List[api.Command](t.Context(), s.api, "/commands", nil), 0)
	must(t, err)
	if len(commands) != sent {
		t.Fatalf("the runs sent %d commands, but there are %d", sent, len(commands))
	}
}

func TestJobsAreKeptInFiles(t *testing.T) {
	t.Parallel()
	s := startServer(t, "--script-secret", "pin=4711-0815")
	s.enroll(2)
	write := func(content string) string {
		path := filepath.Join(t.TempDir(), "jobs.yaml")
		must(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	const file = "name: greet\ngroup: ops\ncron: 0 0 0 1 1 ? 2099\nscript: |\n  log.Info(secrets.Get(\"pin\"))\n  return params.Int(\"n\") + 1\n"

	wantText(t, s.cli("jobs", "apply", write(file)), "ops/greet  create")
	wantText(t, s.cli("jobs", "apply", write(s.cli("jobs", "export"))), "ops/greet  keep")
	wantText(t, s.cli("jobs", "run", "greet", "--param", "n=41", "--wait"), "42", "***")
	wantText(t, s.cli("jobs", "apply", write(strings.Replace(file, "+ 1", "+ 2", 1)+"paused: yes\n")), "update  script, paused")
	wantText(t, s.cli("jobs", "diff", "ops/greet"), `-return params.Int("n") + 1`, `+return params.Int("n") + 2`)
	wantText(t, s.cli("jobs", "restore", "greet", "1", "--dry-run"), `+return params.Int("n") + 1`)
	wantText(t, s.cli("jobs", "restore", "greet", "1"), "ops/greet  3", "paused")
	wantText(t, s.cli("jobs", "runs"), "ops/greet", "succeeded")
	wantText(t, s.cli("jobs", "test", write(`fleet.Neighborhood("elm").Send("blink", nil)`)), `blink    neighborhood "elm"  2`)

	refusal := func(content string) string {
		p := launch(t, []string{"KINGFLEET_URL=" + s.api.URL, "KINGFLEET_TOKEN=" + s.api.Token}, program, "jobs", "apply", write(content))
		if status := p.awaitExit(t); status != 1 {
			t.Fatalf("exit status %d", status)
		}
		return p.output.String()
	}
	wantText(t, refusal("name: sound\ncron: '@daily'\nscript: return 1\n---\nname: faulty\ncron: '@daily'\nscript: return nothing\n"),
		`line 5: job "faulty": script: line 1, column 8`, "nothing was changed")
	for _, retyped := range []string{"OPS", "ops.", "ｏｐｓ"} {
		wantText(t, refusal(strings.Replace(file, "ops", retyped, 1)), `a second job beside "ops/greet"`)
	}
	unanswered := func(args ...string) string {
		p := launch(t, []string{"KINGFLEET_URL=" + s.api.URL, "KINGFLEET_TOKEN=" + s.api.Token}, program, args...)
		if p.awaitExit(t) == 0 {
			t.Fatalf("%q did not ask", args)
		}
		return p.output.String()
	}
	wantText(t, unanswered("jobs", "delete", "greet"), "Delete ops/greet", "--yes")
	s.cli("jobs", "delete", "greet", "--yes")
	wantText(t, s.cli("jobs", "list", "-o", "json"), `"items": []`)
	wantText(t, s.cli("jobs", "undelete", "greet"), "ops/greet  3", "paused")

	s.cli("jobs", "apply", write("name: grave\ncron: 0 0 17 1 1 ? 2099\nzone: Asia/Tokyo\ncommand: {name: ping, priority: emergency, target: {neighborhood: elm}}\n"))
	wantText(t, s.cli("jobs", "list"), "2099-01-01T17:00:00+09:00", "sends an emergency")
	wantText(t, unanswered("jobs", "run", "grave"), "emergency", "2 devices", "Run grave now?")
	wantText(t, s.cli("jobs", "runs", "grave", "-o", "json"), `"items": []`)
	s.cli("jobs", "pause", "--all")
	wantText(t, s.cli("jobs", "list", "-o", "json"), `"all_paused": true`)
	if listed := s.cli("jobs", "list", "-o", "json"); strings.Contains(listed, `"next_run_at": "`) {
		t.Errorf("a next run is promised while all jobs are paused: %s", listed)
	}
}

func TestExampleJobsOfTheDemoSucceed(t *testing.T) {
	t.Parallel()
	s := &server{t: t, api: &api.Client{URL: "http://" + testbed.FreeAddr(t), Token: adminToken}}
	s.process = launch(t, []string{"KINGFLEET_ADMIN_TOKEN=" + adminToken}, program, "demo", "--devices", "8",
		"--data-dir", t.TempDir(), "--http", strings.TrimPrefix(s.api.URL, "http://"), "--mqtt", testbed.FreeAddr(t))
	s.awaitOutput(t, "Kingfleet is running")
	testbed.Eventually(t, "the price service", func() bool { return strings.Contains(s.cli("namespaces"), "prices") })
	wantText(t, s.cli("jobs", "run", "price-check", "--param", "limit=0.1", "--wait"), `shed     neighborhood "ash"`)
	wantText(t, s.cli("jobs", "run", "nightly-report", "--wait"), "feeder-4: ")
	wantText(t, s.cli("jobs", "run", "heat-wave", "--wait"), "succeeded")
}

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
)

// restartWith changes stored jobs in a way that the server itself would not.
func (s *server) restartWith(t *testing.T, change func(*job.Job), jobs ...api.Job) {
	s.terminate(t)
	backend, err := bolt.Open(s.dataDir)
	must(t, err)
	core := store.New(backend)
	for _, job := range jobs {
		stored, err := core.Job(t.Context(), job.ID)
		change(&stored.Job)
		must(t, errors.Join(err, core.SaveJob(t.Context(), stored.Job)))
	}
	must(t, core.Close())
	s.start()
}

func TestJobsSavedUnderAClockAheadAlertAndAreFreedFromTheCommandLine(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(1)
	const body = `{"name":%q,"cron":"* * * * * ?","paused":true,"command":{"name":"blink","target":{"all":true}}}`
	first, second := s.addJob(body, "first"), s.addJob(body, "second")
	s.restartWith(t, func(job *job.Job) { job.Paused, job.Since = false, time.Now().Add(time.Hour) }, first, second)
	s.awaitAlert(job.AlertHeld, "free the job")
	wantText(t, s.cli("jobs", "list"), "held until")
	s.cli("jobs", "free", "first")
	s.awaitRuns(first, job.RunSucceeded, 1)
	if runs := s.runsOf(second, ""); len(runs) > 0 {
		t.Fatalf("the job that is still held has run: %+v", runs)
	}
	wantText(t, s.cli("jobs", "free", "--all"), "second")
	s.awaitRuns(second, job.RunSucceeded, 1)
}

func TestStoredScriptThatIsRefusedCanBeFoundBeforeItRuns(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	j := s.addJob(`{"name":"old","cron":"@yearly","script":"return 1"}`)
	s.restartWith(t, func(job *job.Job) { job.Script = "return struct{ time.Time }{}" }, j)
	file := filepath.Join(t.TempDir(), "jobs.yaml")
	must(t, os.WriteFile(file, []byte(s.cli("jobs", "export")), 0o600))

	p := launch(t, s.clientEnvironment(), program, "jobs", "apply", file, "--dry-run", "--check-all")
	if status := p.awaitExit(t); status != 1 {
		t.Errorf("exit status %d", status)
	}
	wantText(t, p.output.String(), `job "old": script: line 1`, "embedded field")
}

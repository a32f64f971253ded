package e2e

import (
	"errors"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
)

func TestJobsSavedUnderAClockAheadAlertAndAreFreedFromTheCommandLine(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(1)
	const body = `{"name":%q,"cron":"* * * * * ?","paused":true,"command":{"name":"blink","target":{"all":true}}}`
	first, second := s.addJob(body, "first"), s.addJob(body, "second")
	s.terminate(t)
	core, err := bolt.Open(s.dataDir)
	must(t, err)
	for _, id := range []string{first.ID, second.ID} {
		job, err := core.Job(t.Context(), id)
		job.Paused, job.Since = false, time.Now().Add(time.Hour)
		must(t, errors.Join(err, core.SaveJob(t.Context(), job.Job)))
	}
	must(t, core.Close())

	s.start()
	s.awaitAlert(fleet.AlertHeld, "free the job")
	wantText(t, s.cli("jobs", "list"), "held until")
	s.cli("jobs", "free", "first")
	s.awaitRuns(first, fleet.RunSucceeded, 1)
	if runs := s.runsOf(second, ""); len(runs) > 0 {
		t.Fatalf("the job that is still held has run: %+v", runs)
	}
	wantText(t, s.cli("jobs", "free", "--all"), "second")
	s.awaitRuns(second, fleet.RunSucceeded, 1)
}

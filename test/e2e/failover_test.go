package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func execute(t testing.TB, url, statement string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), statement)
	must(t, err)
}

// awaitAlert outlasts a server that is not answering yet.
func (s *server) awaitAlert(kind alert.Kind, text string) {
	s.t.Helper()
	testbed.Eventually(s.t, fmt.Sprintf("an alert of kind %s with %q", kind, text), func() bool {
		page, _ := api.Call[struct{ Items []api.Alert }](s.t.Context(), s.api, http.MethodGet, "/alerts", nil)
		return slices.ContainsFunc(page.Items, func(a api.Alert) bool { return a.Kind == kind && strings.Contains(a.Message, text) })
	})
}

func TestClusterMendsItselfAfterAFailoverThatLostCommits(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	standby := c.postgres.Standby(t)
	c.flags = append(c.flags, "--postgres", strings.Replace(c.database, c.postgres.Addr, standby.Addr+","+c.postgres.Addr, 1))
	c.start("a", "b")
	c.awaitRing("a", "b")
	a, b := c.node("a"), c.node("b")
	a.enroll(1)
	j := a.addJob(`{"name":"tick","cron":"* * * * * ?","misfire":"catch_up","command":{"name":"blink","target":{"device":"ac-0"}}}`)
	kept := c.strayOf("a")
	standby.Stop() // a new one has all of this, wherever the first had got to
	addr := standby.Addr
	standby = c.postgres.Standby(t)
	standby.Stop()
	standby.Addr = addr

	ran := len(a.runsOf(j, job.RunSucceeded))
	lostDevice := c.strayOf("b")
	var lost api.Command
	for range 20 { // more revisions than follow
		lost = a.send(pingOne, kept)
	}
	a.awaitRuns(j, job.RunSucceeded, ran+3)
	before := a.runsOf(j, job.RunSucceeded)
	c.postgres.Stop()
	must(t, standby.Start())
	testbed.Eventually(t, "the nodes to be unready beside a standby", func() bool { return !a.ready() && !b.ready() })
	standby.Promote(t)

	for _, node := range []*server{a, b} {
		node.awaitOutput(t, "loading everything afresh")
		node.awaitAlert("failover", "may be lost")
	}
	c.awaitRing("a", "b")
	if _, err := api.Get[api.Device](t.Context(), b.api, api.Path("/devices", lostDevice)); err == nil {
		t.Error("a node still knows a device that the database has lost")
	}
	for _, id := range []string{kept, c.strayOf("a"), c.strayOf("b")} {
		testbed.Eventually(t, "the other node to know "+id, func() bool {
			_, err := api.Get[api.Device](t.Context(), a.api, api.Path("/devices", id))
			_, errB := api.Get[api.Device](t.Context(), b.api, api.Path("/devices", id))
			return err == nil && errB == nil
		})
		d := a.listen(id, v311)
		sent := b.send(pingOne, id)
		if got := d.obey(); got.ID != sent.ID || command.Seq(got.Seq) <= lost.Seq {
			t.Errorf("%s got %+v; want %s, with a seq above %d", id, got, sent.ID, lost.Seq)
		}
	}

	testbed.Eventually(t, "the job to run again", func() bool {
		return slices.ContainsFunc(a.runsOf(j, job.RunSucceeded), func(r api.Run) bool { return time.Since(r.ScheduledAt) < 2*time.Second })
	})
	for _, run := range a.runsOf(j, job.RunSucceeded) {
		if slices.ContainsFunc(before, func(r api.Run) bool { return r.ScheduledAt.Equal(run.ScheduledAt) && r.ID != run.ID }) {
			t.Errorf("%v ran twice", run.ScheduledAt)
		}
	}
	a.awaitRuns(j, job.RunMissed, 1)
}

func TestServerThatStartsOnAStandbyWaitsAndSkipsLostSeqs(t *testing.T) {
	t.Parallel()
	primary := testbed.Postgres(t)
	url := primary.NewDatabase(t)
	old := startServer(t, "--postgres", url)
	old.enroll(1)
	standby := primary.Standby(t)
	standby.Stop()
	lost := old.send(pingOne, "ac-0")
	old.kill()
	primary.Stop()
	must(t, standby.Start())

	url = strings.Replace(url, primary.Addr, standby.Addr, 1)
	s := newServer(t, "--postgres", url)
	s.launch()
	s.awaitOutput(t, "cannot start until the store takes writes")
	standby.Promote(t)
	testbed.Eventually(t, "the server to be ready", s.ready)
	if sent := s.send(pingOne, "ac-0"); sent.Seq <= lost.Seq {
		t.Errorf("a new command has seq %d, though devices may have seen %d", sent.Seq, lost.Seq)
	}
	s.awaitAlert("failover", "may be lost")
}

func TestServerWorksThroughPgBouncer(t *testing.T) {
	t.Parallel()
	postgres, old := testbed.Postgres(t), startServer(t)
	old.enroll(1)
	old.terminate(t)
	url := strings.Replace(postgres.NewDatabase(t), postgres.Addr, postgres.PgBouncer(t), 1)
	old.cli("migrate", "--data-dir", old.dataDir, "--postgres", url)

	s := startServer(t, "--postgres", url)
	d := s.listen("ac-0", v5)
	sent := s.send(pingOne, "ac-0")
	d.obey()
	s.wantCounts(sent.ID, command.Counts{command.Succeeded: 1})
	d.report(`{"n":1}`)
	if stored := s.readings("ac-0"); len(stored) != 1 {
		t.Errorf("the readings are %v, want the one", stored)
	}
}

func TestSettingsThatDifferAreRefusedOrAlerted(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--session-timeout", "90s") // more than this ZooKeeper allows
	c.put("a", c.newNode("a", "--reading-retention", "8760h", "--script-secret", "key=hunter2"))
	c.start("a")
	a := c.node("a")
	a.awaitAlert("session_timeout", "ZooKeeper grants 1m")

	forgetful := launch(t, nil, program, c.newNode("b").command[1:]...)
	forgetful.awaitOutput(t, `--reading-retention is "2160h`)
	wantText(t, forgetful.output.String(), `"8760h`, "--script-secret", "--new-settings")
	if status := forgetful.awaitExit(t); status != 1 || strings.Contains(forgetful.output.String(), "hunter2") {
		t.Errorf("exit status %d; want 1, and no secret in the output", status)
	}

	c.put("b", c.newNode("b", "--new-settings"))
	c.start("b")
	a.awaitAlert("settings_differ", "--reading-retention")
	c.start("c") // it agrees with b
}

func TestClockThatIsOutOfStepIsAlerted(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	execute(t, c.database, `
		CREATE FUNCTION public.now() RETURNS timestamptz RETURN pg_catalog.now() - interval '1 hour';
		ALTER ROLE postgres SET search_path = public, pg_catalog`)
	c.start("a")
	c.node("a").awaitAlert("clock_skew", "the clocks of a and PostgreSQL are 1h0m")
}

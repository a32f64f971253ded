package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

const replyCommits = `kingfleet_commit_seconds_count{lane="replies"}`

// replyAtLength has devices answer a command with 250,000 bytes each, and does not wait.
func (s *server) replyAtLength(ids []string, command string) (devices []*mqttDevice) {
	for _, id := range ids {
		d := s.connect(id, v311)
		must(s.t, d.post(d.topic("replies"), fmt.Sprintf(`{"id":%q,"status":"succeeded","result":%q}`, command, strings.Repeat("x", 250_000))))
		devices = append(devices, d)
	}
	return devices
}

// wantStoredInParts requires that such replies are all stored, at most four in a commit.
func (s *server) wantStoredInParts(devices []*mqttDevice, cmd string, commitsBefore float64) {
	s.t.Helper()
	for _, d := range devices {
		_, err := d.await(packets.Puback)
		must(s.t, err)
	}
	s.wantCounts(cmd, command.Counts{command.Succeeded: len(devices), command.Queued: 1})
	testbed.Eventually(s.t, "a commit for each megabyte", func() bool { return s.metrics()[replyCommits]-commitsBefore >= float64(len(devices)/4) })
}

// The test plays another node, which is in the middle of bulk work: it holds the lock
// that routine writes take, and a table that a slow query needs.
func TestEmergencyAndItsEndPassLargeRepliesAndSlowQueries(t *testing.T) {
	t.Parallel()
	url := testbed.Postgres(t).URL("postgres")
	s := startServer(t, "--postgres", url+"&pool_max_conns=1")
	ids := s.enroll(25)
	asked := s.send(`{"name":"report_state","target":{"all":true}}`)
	bystander := s.listen(ids[0], v5)
	bystander.next()

	other, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer other.Close(t.Context())
	_, err = other.Exec(t.Context(), `BEGIN; SELECT pg_advisory_xact_lock(x'6b696e6767617465'::bigint)`)
	must(t, err)
	repliers := s.replyAtLength(ids[1:], asked.ID)
	_, err = other.Exec(t.Context(), `LOCK TABLE runs`)
	must(t, err)
	queried := make(chan error, 1)
	go func() {
		_, err := api.Collect(s.api.Runs(t.Context(), "", ""), 0)
		queried <- err
	}()
	testbed.Eventually(t, "a query and the replies to wait", func() bool {
		var kinds int
		must(t, other.QueryRow(t.Context(), `SELECT count(DISTINCT locktype) FROM pg_locks WHERE NOT granted`).Scan(&kinds))
		return kinds == 2
	})

	const emergency = `{"name":"shed","params":{"target_c":27},"for":"1h","priority":"emergency","target":{"device":"ac-0"}}`
	_, err = api.Call[api.Preview](t.Context(), s.api, http.MethodPost, "/commands/preview", json.RawMessage(emergency))
	must(t, err)
	first := s.send(emergency)
	bystander.obey()
	s.send(emergency)
	bystander.obey()
	_, err = api.Post[api.Command](t.Context(), s.api, api.Path("/commands", first.ID, "cancel"), nil)
	must(t, err)
	bystander.obey()
	s.send(`{"name":"restore","target":{"device":"ac-0"}}`)
	for bystander.obey().Name != aircon.Restore {
		continue
	}
	if len(queried) > 0 {
		t.Errorf("the emergencies outlasted the slow query, which ended with %v", <-queried)
	}

	before := s.metrics()[replyCommits]
	_, err = other.Exec(t.Context(), `ROLLBACK`)
	must(t, err)
	s.wantStoredInParts(repliers, asked.ID, before)
}

func TestLargeRepliesAreAllStoredInPartsOnOneMachine(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	ids := s.enroll(25)
	asked := s.send(`{"name":"report_state","target":{"all":true}}`)
	s.wantStoredInParts(s.replyAtLength(ids[1:], asked.ID), asked.ID, 0)
}

package e2e

import (
	"fmt"
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"
	"golang.org/x/sys/unix"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// limitFiles fails each write past an offset in any of the server's files, as a full disk would.
func (s *server) limitFiles(size uint64) {
	s.t.Helper()
	must(s.t, unix.Prlimit(s.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
}

func TestStoreThatCannotWriteAcknowledgesNothing(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(2)
	sent := s.send(pingOne, "ac-0")
	replier, sensor := s.connect("ac-0", v311), s.connect("ac-1", v5)
	sensor.report(`{"n":1}`)

	s.limitFiles(0)
	must(t, replier.post(replier.topic("replies"), fmt.Sprintf(`{"id":%q,"status":"succeeded"}`, sent.ID)))
	must(t, sensor.post(sensor.topic("telemetry"), `{"n":2}`))
	s.awaitOutput(t, "cannot store replies")
	s.awaitOutput(t, "cannot store readings")
	for _, d := range []*mqttDevice{replier, sensor} {
		must(t, d.write(packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Pingreq}}))
		_, err := d.await(packets.Pingresp) // fails if a PUBACK comes first
		must(t, err)
	}
	if _, err := api.Post[api.Command](t.Context(), s.api, "/commands", api.CommandRequest{Name: "ping", Target: api.Target{All: true}}); !api.Transient(err) {
		t.Errorf("sending a command gave %v, want a 503", err)
	}
	s.wantCounts(sent.ID, command.Counts{command.Queued: 1})
	testbed.Eventually(t, "a server that stores nothing to say that it is not ready", func() bool { return !s.ready() })

	s.limitFiles(unix.RLIM_INFINITY)
	for _, d := range []*mqttDevice{replier, sensor} {
		_, err := d.await(packets.Puback)
		must(t, err)
	}
	s.wantCounts(sent.ID, command.Counts{command.Succeeded: 1})
	testbed.Eventually(t, "the server to be ready", s.ready)
	if stored := s.readings("ac-1"); len(stored) != 2 {
		t.Errorf("stored %v, want both readings once", stored)
	}
}

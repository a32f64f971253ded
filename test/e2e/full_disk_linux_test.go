package e2e

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// bulky returns a reading or parameters that do not compress.
func bulky(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return fmt.Sprintf(`{"text":%q}`, text.String())
}

// reportUntilRefused returns how many readings the device sent, of which the last is not acknowledged.
func (s *server) reportUntilRefused(d *mqttDevice) (sent int) {
	s.t.Helper()
	for refused := false; !refused; {
		must(s.t, d.post(d.topic("telemetry"), "["+strings.Repeat(bulky(900)+",", 19)+bulky(900)+"]"))
		sent += 20
		testbed.Eventually(s.t, "the readings to be stored or refused", func() bool {
			metrics := s.metrics()
			refused = metrics["kingfleet_disk_full"] == 1 && metrics[`kingfleet_commit_lag_seconds{lane="readings"}`] > 1
			return refused || int(metrics["kingfleet_readings_stored_total"]) == sent
		})
		if !refused {
			_, err := d.await(packets.Puback)
			must(s.t, err)
		}
	}
	return sent
}

// wantCommandsOnly requires an alert, that an import is refused, and that emergencies are sent and answered.
func (s *server) wantCommandsOnly(d *mqttDevice) {
	s.t.Helper()
	s.awaitAlert("disk_full", "free some space")
	_, err := s.api.Import(s.t.Context(), api.Import{Content: []byte("id\nlate\n")})
	if !strings.Contains(fmt.Sprint(err), "disk is full") {
		s.t.Errorf("an import gave %v, want a refusal that names the disk", err)
	}
	for range 40 { // enough to need new pages
		sent := s.send(`{"name":"blink","priority":"emergency","params":%s,"target":{"device":%q}}`, bulky(3000), d.id)
		d.obey()
		s.wantCounts(sent.ID, command.Counts{command.Succeeded: 1})
	}
	testbed.Eventually(s.t, "the server to be ready", s.ready)
}

func (s *server) wantUnreadyWhenNothingIsLeft() {
	s.t.Helper()
	request := api.CommandRequest{Name: "blink", Priority: command.Emergency, Params: []byte(bulky(3000)), Target: api.Target{All: true}}
	testbed.Eventually(s.t, "the reserve to run out", func() bool {
		var err error
		for i := 0; i < 50 && err == nil; i++ {
			_, err = api.Post[api.Command](s.t.Context(), s.api, "/commands", request)
		}
		return strings.Contains(fmt.Sprint(err), "disk is full") && !s.ready()
	})
}

func (s *server) wantResumed(d *mqttDevice, sent int) {
	s.t.Helper()
	_, err := d.await(packets.Puback)
	must(s.t, err)
	if stored := len(s.readings(d.id)); stored != sent {
		s.t.Errorf("%d readings are stored, want %d", stored, sent)
	}
	s.awaitMetrics(map[string]float64{"kingfleet_disk_full": 0})
	_, err = s.api.Import(s.t.Context(), api.Import{Content: []byte("id\nlate\n")})
	must(s.t, err)
}

func TestReadingsStopBeforeTheDiskIsFullAndResume(t *testing.T) {
	t.Parallel()
	disk := testbed.SmallDisk(t, 16)
	s := startServer(t, "--data-dir", disk.Dir)
	s.enroll(2)
	disk.Fill(2<<20 + 200<<10)
	sensor := s.listen("ac-0", v5)
	sent := s.reportUntilRefused(sensor)
	own := s.send(`{"name":"blink","priority":"emergency","target":{"device":"ac-0"}}`)
	must(t, sensor.post(sensor.topic("replies"), `{"id":"`+sensor.next().ID+`","status":"succeeded"}`))
	s.awaitCounts(own.ID, command.Counts{command.Succeeded: 1}) // though the readings before it still wait
	s.wantCommandsOnly(s.listen("ac-1", v5))
	disk.Free()
	s.wantResumed(sensor, sent)
}

func TestCommandsOutlastADiskThatAnotherProgramFills(t *testing.T) {
	t.Parallel()
	disk := testbed.SmallDisk(t, 8)
	s := startServer(t, "--data-dir", disk.Dir)
	s.enroll(2)
	s.connect("ac-0", v5).report(`{"n":1}`)
	disk.Fill(0)
	s.kill()
	s.start()
	s.wantCommandsOnly(s.listen("ac-1", v5))
	if stored := s.readings("ac-0"); len(stored) != 1 {
		t.Errorf("the readings are %v, want the one", stored)
	}

	s.wantUnreadyWhenNothingIsLeft()
	s.kill()
	s.launch()
	s.awaitOutput(t, "the disk is full")
	disk.Free()
	testbed.Eventually(t, "the server to be ready", s.ready)
	s.send(pingOne, "ac-0")
	s.connect("ac-0", v5).report(`{"n":2}`)
}

// smallDatabase has its tables on a small disk, and its write-ahead log elsewhere.
func smallDatabase(t *testing.T, postgres *testbed.PostgresServer) (url string, disk *testbed.Disk) {
	disk = testbed.SmallDisk(t, 96)
	execute(t, postgres.URL("postgres"), fmt.Sprintf("CREATE TABLESPACE small LOCATION '%s'", disk.Dir))
	execute(t, postgres.URL("postgres"), "CREATE DATABASE small TABLESPACE small")
	return postgres.URL("small"), disk
}

func TestReadingsStopOnEveryNodeBeforePostgreSQLIsFull(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	url, disk := smallDatabase(t, c.postgres)
	c.flags = append(c.flags, "--postgres", url)
	c.start("a", "b")
	c.awaitRing("a", "b")
	a, b := c.node("a"), c.node("b")
	sensor, unit := a.connect(c.strayOf("a"), v5), b.listen(c.strayOf("b"), v5)
	disk.Fill(100 << 10)
	sent := a.reportUntilRefused(sensor)
	b.awaitMetrics(map[string]float64{"kingfleet_disk_full": 1})
	b.wantCommandsOnly(unit)
	disk.Free()
	a.wantResumed(sensor, sent)
}

func TestCommandsOutlastADiskOfPostgreSQLThatAnotherProgramFills(t *testing.T) {
	t.Parallel()
	url, disk := smallDatabase(t, testbed.Postgres(t))
	s := startServer(t, "--postgres", url)
	s.enroll(1)
	d := s.listen("ac-0", v5)
	disk.Fill(0)
	s.send(`{"name":"blink","priority":"emergency","target":{"device":"ac-0"}}`) // the first needs new pages
	d.obey()
	s.kill()
	s.start()
	s.wantCommandsOnly(s.listen("ac-0", v5))

	disk.Fill(0)
	s.wantUnreadyWhenNothingIsLeft()
	disk.Free()
	testbed.Eventually(t, "the server to be ready", s.ready)
	s.send(pingOne, "ac-0")
}

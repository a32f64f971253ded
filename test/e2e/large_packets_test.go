package e2e

import (
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

func TestLargePacketsWaitInTheirSocketsAndHoldUpNeitherAnEmergencyNorAGateway(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	ids := s.enroll(1300)
	crowd, carried, bystander := ids[:1200], ids[1201:], s.listen(ids[1200], v311)
	s.enrollBehind("gw", carried)
	for _, id := range crowd {
		d := s.connect(id, v311)
		_, err := d.socket.Write([]byte("\xc0\x00" + "\x32\xf0\xff\x0f")) // a ping, and the start of 256 KiB
		must(t, err)
		_, err = d.await(packets.Pingresp)
		must(t, err)
	}

	sent := s.send(`{"name":"shed","params":{"target_c":27},"for":"2h","priority":"emergency","target":{"device":%q}}`, bystander.id)
	bystander.obey()
	s.wantCounts(sent.ID, command.Counts{command.Succeeded: 1})
	s.connect("gw", v311).carry(carried)

	metrics := s.metrics()
	if connected := int(metrics["kingfleet_devices_connected"]); connected < len(crowd)/2 {
		t.Errorf("only %d devices are left, so the others were served only after the crowd", connected)
	}
	if heap := int(metrics["go_memstats_heap_inuse_bytes"]) >> 20; heap == 0 || heap > 200 {
		t.Errorf("the server holds %d MiB of the 300 that were announced", heap)
	}
}

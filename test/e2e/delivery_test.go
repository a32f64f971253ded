package e2e

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

const (
	pingOne   = `{"name":"ping","target":{"device":%q}}`
	shedToAll = `{"name":"shed","params":{"target_c":27},"for":"2h","priority":"emergency","target":{"all":true}}`
)

// wantNothingMore shows that a device's mailbox is empty: a new command is the next to come.
func (s *server) wantNothingMore(d *mqttDevice) {
	s.t.Helper()
	marker := s.send(pingOne, d.id)
	if got := d.obey(); got.ID != marker.ID {
		s.t.Fatalf("%s got %s %s, want nothing", d.id, got.Name, got.Params)
	}
}

func TestCommandSentBetweenConnectAndSubscribeIsNotLost(t *testing.T) {
	t.Parallel()
	eachVersion(t, func(t *testing.T, version byte) {
		s := startServer(t)
		d := s.connect(s.enroll(1)[0], version)
		sent := s.send(`{"name":"open_valve","params":{"n":12345678901234567890,"note":"<b>"},"target":{"device":"ac-0"}}`)

		d.subscribe(d.topic("commands"), 1)
		if len(d.unread) > 0 {
			t.Error("the command came before the SUBACK")
		}
		got := d.next()
		if got.ID != sent.ID || string(got.Params) != `{"n":12345678901234567890,"note":"<b>"}` || got.SentAt.Before(sent.CreatedAt) {
			t.Errorf("got %s", got.packet.Payload)
		}
		s.wantCounts(sent.ID, command.Counts{command.Queued: 1})
		d.acknowledge(got)
		s.awaitCounts(sent.ID, command.Counts{command.Delivered: 1})
		d.reply(got, "running")
		s.wantCounts(sent.ID, command.Counts{command.Running: 1})
		d.reply(got, "succeeded")
		s.wantCounts(sent.ID, command.Counts{command.Succeeded: 1})
	})
}

func TestDeviceThatNeverAcknowledgesIsRetriedAndEndsExpired(t *testing.T) {
	t.Parallel()
	eachVersion(t, func(t *testing.T, version byte) {
		s := startServer(t, "--resend-after", "100ms")
		d := s.listen(s.enroll(1)[0], version)
		sent := s.send(`{"name":"ping","ttl":"6s","target":{"device":"ac-0"}}`)

		first := d.next()
		if version == v5 { // which may resend only on a new connection
			d.awaitClose()
			d = s.listen(d.id, version)
		}
		again := d.next()
		if again.ID != sent.ID || !again.SentAt.After(first.SentAt) || again.packet.FixedHeader.Dup != (version == v311) {
			t.Errorf("after %s came %s, with DUP %v", first.packet.Payload, again.packet.Payload, again.packet.FixedHeader.Dup)
		}
		s.awaitCounts(sent.ID, command.Counts{command.Expired: 1})
		s.wantNothingMore(s.listen(d.id, v311))
	})
}

func TestOfflineDeviceIsNeverShownAsDelivered(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(3) // ac-2 never connects
	stays, leaves := s.listen("ac-0", v311), s.listen("ac-1", v311)
	s.awaitOnline("ac-1", true)
	leaves.hangUp()

	sent := s.send(shedToAll)
	stays.obey()
	s.awaitOnline("ac-1", false)
	s.wantCounts(sent.ID, command.Counts{command.Succeeded: 1, command.Queued: 2})
}

func TestDeliveredCommandIsSentAgainUntilItIsAnswered(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	d := s.listen(s.enroll(1)[0], v311)
	sent := s.send(pingOne, d.id)
	d.acknowledge(d.next())
	s.awaitCounts(sent.ID, command.Counts{command.Delivered: 1})

	if got := s.listen(d.id, v311).obey(); got.ID != sent.ID {
		t.Fatalf("got %s, want %s", got.ID, sent.ID)
	}
	s.wantNothingMore(s.listen(d.id, v311))
}

func TestTimedCommandIsSentOnEachSubscribeWhileInForce(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(1)
	shed := s.send(shedToAll)
	for range 2 {
		if got := s.listen("ac-0", v311).obey(); got.ID != shed.ID {
			t.Fatalf("got %s, want the shed", got.Name)
		}
	}

	_, err := api.Post[api.Command](t.Context(), s.api, api.Path("/commands", shed.ID, "cancel"), nil)
	must(t, err)
	s.kill() // which also shows that a withdrawal is stored
	s.start()
	d := s.listen("ac-0", v311)
	if got := d.obey(); got.Name != "cancel" || got.Priority != "emergency" || !strings.Contains(string(got.Params), shed.ID) {
		t.Fatalf("got %s, want the shed's cancel", got.packet.Payload)
	}
	s.wantNothingMore(d)
	s.wantCounts(shed.ID, command.Counts{command.Succeeded: 1})
}

func TestAcceptedCommandOutlastsItsTTLForADeviceThatForgets(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	d := s.connect(s.enroll(2)[0], v311)
	shed := s.send(`{"name":"shed","params":{"target_c":27},"for":"2h","ttl":"1s","target":{"all":true}}`)
	d.reply(received{ID: shed.ID}, "succeeded") // it counts however late it is
	s.awaitCounts(shed.ID, command.Counts{command.Succeeded: 1, command.Expired: 1})
	s.kill()
	s.start()

	if got := s.listen("ac-0", v311).obey(); got.ID != shed.ID {
		t.Fatalf("got %s, want the shed", got.packet.Payload)
	}
	s.wantNothingMore(s.listen("ac-1", v311))
}

func TestAtQoS0ACommandStaysQueuedUntilItsReply(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	d := s.connect(s.enroll(1)[0], v311)
	d.subscribe(d.topic("commands"), 0)
	sent := s.send(pingOne, d.id)

	got := d.next()
	if got.packet.FixedHeader.Qos != 0 {
		t.Errorf("QoS is %d", got.packet.FixedHeader.Qos)
	}
	s.wantCounts(sent.ID, command.Counts{command.Queued: 1})
	d.reply(got, "declined")
	s.wantCounts(sent.ID, command.Counts{command.Declined: 1})
}

func TestEmergencyPassesAFullWindowOfOrdinaryCommands(t *testing.T) {
	t.Parallel()
	s := startServer(t, "--resend-after", "1h")
	d := s.listen(s.enroll(1)[0], v311)
	for range 30 {
		s.send(pingOne, d.id)
	}
	s.send(shedToAll)

	for unacknowledged := 1; d.next().Name != "shed"; unacknowledged++ {
		if unacknowledged == 16 {
			t.Fatal("ordinary commands filled the window")
		}
	}
}

func TestReceiveMaximumIsHonoredWithoutStalling(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(1)
	for range 5 {
		s.send(pingOne, "ac-0")
	}
	d := s.listen("ac-0", v5, func(connect *packets.Packet) { connect.Properties.ReceiveMaximum = 1 })
	for seq := 1; seq <= 5; seq++ {
		got := d.next()
		d.reply(got, "succeeded") // a round trip, in which no other command may come
		if got.Seq != seq || len(d.unread) > 0 {
			t.Fatalf("got seq %d and %d more, want only seq %d", got.Seq, len(d.unread), seq)
		}
		d.acknowledge(got)
	}
}

// stall connects a device that never reads. At QoS 0 no window holds the server back, so 6 MiB of commands fill the socket.
func (s *server) stall(id string) {
	stalled := s.connect(id, v311)
	must(s.t, stalled.socket.(*net.TCPConn).SetReadBuffer(1024))
	for range 400 {
		s.send(`{"name":"bulk","params":%q,"target":{"device":%q}}`, strings.Repeat("x", 16_000), id)
	}
	stalled.subscribe(stalled.topic("commands"), 0)
}

func TestRelayedDeviceThatStopsReadingIsDropped(t *testing.T) {
	c := newCluster(t)
	c.start("door", "owner")
	c.awaitRing("door", "owner")
	door := c.node("door")
	door.stall(c.strayOf("owner"))
	door.awaitMetrics(map[string]float64{"kingfleet_devices_relayed": 1})
	door.awaitMetrics(map[string]float64{"kingfleet_devices_relayed": 0})
}

func TestDeviceThatStopsReadingDelaysNobody(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(2)
	s.stall("ac-0")

	healthy := s.listen("ac-1", v311)
	sent := s.send(shedToAll)
	healthy.obey()
	s.wantCounts(sent.ID, command.Counts{command.Succeeded: 1, command.Queued: 1})

	// The server was still stuck on the stalled socket, and gives up on it only now.
	s.awaitOnline("ac-0", true)
	s.awaitTrace("ac-0", device.TraceDisconnected, "stopped reading")
}

func TestSessionBelongsToTheIdentityNotTheClientID(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(2)
	first, neighbor := s.listen("ac-0", v5), s.listen("ac-1", v5) // all with one client id
	second := s.listen("ac-0", v5)

	if code := first.awaitClose(); code != packets.ErrSessionTakenOver.Code {
		t.Errorf("the older connection ended with code %#x", code)
	}
	sent := s.send(shedToAll)
	neighbor.obey()
	second.obey()
	s.wantCounts(sent.ID, command.Counts{command.Succeeded: 2})
	s.awaitOnline("ac-0", true)
}

func TestExemptDeviceIsNeverShed(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	d := s.listen(s.enroll(1)[0], v311)
	s.send(shedToAll)
	d.obey()

	_, err := api.Call[api.Device](t.Context(), s.api, http.MethodPatch, api.Path("/devices", d.id), api.ProfileEdit{Exempt: new(true)})
	must(t, err)
	if got := d.obey(); got.Name != "cancel" {
		t.Fatalf("got %s, want the running shed's cancel", got.Name)
	}
	if got := d.obey(); got.Name != "restore" {
		t.Fatalf("got %s, want a release from the shed's return", got.Name)
	}
	s.wantCounts(s.send(shedToAll).ID, command.Counts{command.Exempt: 1})
	s.wantNothingMore(s.listen(d.id, v311))
}

func TestTimeTopicGivesTheServersClock(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	d := s.connect(s.enroll(1)[0], v311)
	before := time.Now().Unix()
	d.subscribe(d.topic("time"), 0)
	got, err := strconv.ParseInt(string(d.nextPublish().Payload), 10, 64)
	if err != nil || got < before || got > time.Now().Unix() {
		t.Errorf("got %d, %v; want about %d", got, err, before)
	}
}

func TestAcknowledgmentsKeepTheOrderOfTheirMessages(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	d := s.connect(s.enroll(1)[0], v311)
	sent := s.send(pingOne, d.id)
	const rounds = 50 // past the burst of the rate limit and the cap on unstored messages
	for i := range rounds {
		must(t, d.post(d.topic("telemetry"), fmt.Sprintf(`{"n":%d}`, i)))
		must(t, d.post(d.topic("replies"), fmt.Sprintf(`{"id":%q,"status":"running"}`, sent.ID)))
		must(t, d.post(d.topic("replies"), "nonsense"))
	}
	for want := uint16(1); want <= 3*rounds; want++ {
		if puback, err := d.await(packets.Puback); err != nil || puback.PacketID != want {
			t.Fatalf("got PUBACK %d, %v; want %d", puback.PacketID, err, want)
		}
	}
	if got := len(s.readings(d.id)); got != rounds {
		t.Errorf("%d readings are stored, want %d", got, rounds)
	}
}

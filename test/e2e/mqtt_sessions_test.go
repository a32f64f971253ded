package e2e

import (
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

const reportToAll = `{"name":"report_state","target":{"all":true}}`

// persistent asks for a persistent session, in either version.
func persistent(pk *packets.Packet) {
	pk.Connect.Clean = false
	pk.Properties.SessionExpiryInterval, pk.Properties.SessionExpiryIntervalFlag = 3600, true
}

func (d *mqttDevice) wantSession(present bool) *mqttDevice {
	d.t.Helper()
	if d.connack.SessionPresent != present {
		d.t.Fatalf("Session Present is %v", !present)
	}
	return d
}

// exchange sends a packet, and returns the answer of some type.
func (d *mqttDevice) exchange(pk packets.Packet, answer byte) packets.Packet {
	d.t.Helper()
	must(d.t, d.write(pk))
	got, err := d.await(answer)
	must(d.t, err)
	return got
}

func (d *mqttDevice) reportOnce(packetID uint16, repeat bool) {
	d.t.Helper()
	d.exchange(packets.Packet{
		FixedHeader: packets.FixedHeader{Type: packets.Publish, Qos: 2, Dup: repeat},
		PacketID:    packetID, TopicName: d.topic("telemetry"), Payload: []byte(`{"temperature":24}`),
	}, packets.Pubrec)
}

// release returns the PUBCOMP's code.
func (d *mqttDevice) release(packetID uint16) byte {
	d.t.Helper()
	return d.exchange(packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Pubrel, Qos: 1}, PacketID: packetID}, packets.Pubcomp).ReasonCode
}

func TestPersistentSessionIsServedWithoutASecondSubscribeUntilACleanOneEndsIt(t *testing.T) {
	t.Parallel()
	eachVersion(t, func(t *testing.T, version byte) {
		s := startServer(t)
		s.enroll(1)
		s.listen("ac-0", version, persistent).wantSession(false)
		s.kill()
		s.start()

		waiting := s.send(reportToAll)
		d := s.connect("ac-0", version, persistent).wantSession(true)
		d.obey()
		later := s.send(reportToAll)
		d.obey()
		s.wantCounts(waiting.ID, command.Counts{command.Succeeded: 1})
		s.wantCounts(later.ID, command.Counts{command.Succeeded: 1})

		s.connect("ac-0", version, func(pk *packets.Packet) { pk.Connect.ClientIdentifier = "a-tool" }).wantSession(false)
		s.connect("ac-0", version, persistent).wantSession(true)
		s.connect("ac-0", version).wantSession(false)
		s.connect("ac-0", version, persistent).wantSession(false)
	})
}

func TestDeviceThatCountsOnASessionWhichTheServerNeverHadIsServed(t *testing.T) {
	t.Parallel()
	eachVersion(t, func(t *testing.T, version byte) {
		s := startServer(t)
		s.enroll(2)
		s.listen("ac-1", version, persistent).exchange(packets.Packet{
			FixedHeader: packets.FixedHeader{Type: packets.Unsubscribe, Qos: 1},
			PacketID:    9, Filters: packets.Subscriptions{{Filter: "devices/ac-1/commands"}},
		}, packets.Unsuback)
		sent := s.send(reportToAll)

		// By the time that ac-0 is served, ac-1 would have been.
		unsubscribed := s.connect("ac-1", version, persistent).wantSession(true)
		s.connect("ac-0", version, persistent).wantSession(false).obey()
		s.wantCounts(sent.ID, command.Counts{command.Succeeded: 1, command.Queued: 1})
		unsubscribed.exchange(packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Pingreq}}, packets.Pingresp)
		if len(unsubscribed.unread) > 0 {
			t.Error("the device that had unsubscribed got the command")
		}
	})
}

func TestRepeatAtQoS2IsStoredOnceEvenAfterAKill(t *testing.T) {
	t.Parallel()
	eachVersion(t, func(t *testing.T, version byte) {
		s := startServer(t)
		s.enroll(1)
		wantStored := func(want int) {
			t.Helper()
			if got := len(s.readings("ac-0")); got != want {
				t.Fatalf("%d readings are stored, want %d", got, want)
			}
		}
		d := s.connect("ac-0", version, persistent)
		d.reportOnce(7, false)
		d.reportOnce(7, true)
		wantStored(1)

		s.kill()
		s.start()
		d = s.connect("ac-0", version, persistent)
		d.reportOnce(7, true)
		wantStored(1)
		wantCode(t, "release", d.release(7), version, 0, packets.CodeSuccess)
		wantCode(t, "second release", d.release(7), version, 0, packets.ErrPacketIdentifierNotFound)

		s.connect("ac-0", version, persistent).reportOnce(7, false) // the id is free for a new message
		wantStored(2)
	})
}

func TestSessionMovesWithItsDeviceToAnotherNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.start("a")
	c.node("a").enroll(1)
	c.node("a").listen("ac-0", v311, persistent)
	c.node("a").terminate(t)

	c.start("b")
	s := c.node("b")
	sent := s.send(reportToAll)
	s.connect("ac-0", v311, persistent).wantSession(true).obey()
	s.wantCounts(sent.ID, command.Counts{command.Succeeded: 1})
}

func TestGatewaysSessionKeepsOnlyTheDevicesThatItStillCarriesAndWants(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	ids := s.enroll(3)
	s.enrollBehind("gw", ids)
	gateway := s.connect("gw", v311, persistent)
	gateway.carry(ids)
	gateway.exchange(packets.Packet{
		FixedHeader: packets.FixedHeader{Type: packets.Unsubscribe, Qos: 1},
		PacketID:    9, Filters: packets.Subscriptions{{Filter: "devices/ac-0/commands"}},
	}, packets.Unsuback)
	s.enrollBehind("other", ids[1:2])
	gateway.awaitClose()

	s.send(reportToAll)
	if topic := s.connect("gw", v311, persistent).wantSession(true).nextPublish().TopicName; topic != "devices/ac-2/commands" {
		t.Errorf("the first command is on %s", topic)
	}
}

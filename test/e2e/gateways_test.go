package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// enrollBehind adds a gateway, and assigns it devices.
func (s *server) enrollBehind(gateway string, ids []string) {
	s.t.Helper()
	_, err := api.Post[api.KeyedGateway](s.t.Context(), s.api, "/gateways", api.GatewayEnrollment{ID: gateway, Key: keyOf(gateway)})
	must(s.t, err)
	file := []byte("id,gateway\n")
	for _, id := range ids {
		file = fmt.Appendf(file, "%s,%s\n", id, gateway)
	}
	_, err = s.api.Import(s.t.Context(), api.Import{Name: "gateways.csv", Content: file})
	must(s.t, err)
}

// carry subscribes a gateway to the commands of many devices at once, and returns the SUBACK's codes.
func (d *mqttDevice) carry(ids []string) []byte {
	d.t.Helper()
	d.packetID++
	subscribe := packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Subscribe, Qos: 1}, PacketID: d.packetID}
	for _, id := range ids {
		subscribe.Filters = append(subscribe.Filters, packets.Subscription{Filter: "devices/" + id + "/commands", Qos: 1})
	}
	must(d.t, d.write(subscribe))
	suback, err := d.await(packets.Suback)
	must(d.t, err)
	return suback.ReasonCodes
}

func TestGatewayActsForItsDevicesAndNoOthers(t *testing.T) {
	eachVersion(t, func(t *testing.T, version byte) {
		s := startServer(t)
		ids := s.enroll(101)
		own, stranger := ids[:100], ids[100]
		s.enrollBehind("gw", own)
		gateway := s.connect("gw", version)
		for i, code := range gateway.carry(ids) {
			if granted := code == 1; granted != (ids[i] != stranger) {
				t.Fatalf("SUBACK code for %s is %#x", ids[i], code)
			}
		}
		s.awaitOnline(own[99], true)

		sent := s.send(`{"name":"report_state","target":{"all":true}}`)
		for range own {
			gateway.acknowledge(gateway.next())
		}
		_, err := gateway.publish("devices/ac-7/replies", fmt.Sprintf(`{"id":%q,"status":"succeeded"}`, sent.ID))
		must(t, err)
		s.awaitCounts(sent.ID, command.Counts{command.Succeeded: 1, command.Delivered: 99, command.Queued: 1})

		for _, id := range []string{stranger, "ac-7"} {
			_, err := gateway.publish("devices/"+id+"/telemetry", `{"power_kw":1}`)
			must(t, err)
		}
		if kept, forged := len(s.readings("ac-7")), len(s.readings(stranger)); kept != 1 || forged != 0 {
			t.Errorf("its own device has %d readings and another has %d, want 1 and 0", kept, forged)
		}
		if events, err := api.Collect(api.List[api.TraceEvent](t.Context(), s.api, "/devices/ac-7/trace", nil), 0); err != nil || len(events) > 0 {
			t.Errorf("a device behind a gateway has the trace %v, error %v", events, err)
		}

		_, err = api.Call[api.Device](t.Context(), s.api, http.MethodPatch, "/devices/ac-7", api.ProfileEdit{Gateway: new("")})
		must(t, err)
		gateway.awaitClose()
		s.awaitOnline(own[99], false)
		s.listen("ac-7", version)
	})
}

func TestDeviceBehindGatewayCannotLogInOrOutliveIt(t *testing.T) {
	s := startServer(t)
	s.enrollBehind("gw", s.enroll(1))
	if _, code, _ := dial(t, s.mqtt, "ac-0", keyOf("ac-0"), v311); code == 0 {
		t.Error("the device logged in beside its gateway")
	}
	s.awaitTrace("ac-0", device.TraceRefused, "only gateway gw acts for it")
	_, err := api.Call[struct{}](t.Context(), s.api, http.MethodDelete, "/gateways/gw", nil)
	if problem, ok := errors.AsType[*api.Problem](err); !ok || problem.Status != http.StatusConflict {
		t.Errorf("deleting a gateway with a device: %v", err)
	}
}

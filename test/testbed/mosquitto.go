package testbed

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	mqtt "github.com/eclipse/paho.mqtt.golang"
)

// Mosquitto starts a stock MQTT broker for the length of the test, and returns its host:port.
// It takes any login, unless further lines of mosquitto.conf say otherwise.
func Mosquitto(t testing.TB, config ...string) string {
	t.Helper()
	addr, dir := FreeAddr(t), t.TempDir()
	host, port, _ := net.SplitHostPort(addr)
	lines := append([]string{
		fmt.Sprintf("listener %s %s", port, host),
		"allow_anonymous true",
		"max_queued_messages 0",
		"user root", // never change user, which would cancel the parent-death signal
	}, config...)
	path := filepath.Join(dir, "mosquitto.conf")
	must(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))

	cmd := daemon(dir, "mosquitto", "-c", path)
	serve(t, cmd, addr)
	return addr
}

// A StandIn is a client of a stock broker that plays the server's part for devices.
type StandIn struct {
	t      testing.TB
	client mqtt.Client

	mu       sync.Mutex
	received map[string][]string // payloads, by topic
}

// NewStandIn connects to the broker at addr, and records every reply and reading.
func NewStandIn(t testing.TB, addr string) *StandIn {
	t.Helper()
	s := &StandIn{t: t, client: mqtt.NewClient(mqtt.NewClientOptions().AddBroker(addr)), received: map[string][]string{}}
	s.await(s.client.Connect())
	t.Cleanup(func() { s.client.Disconnect(0) })
	topics := map[string]byte{"devices/+/replies": 1, "devices/+/telemetry": 1}
	s.await(s.client.SubscribeMultiple(topics, func(_ mqtt.Client, m mqtt.Message) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.received[m.Topic()] = append(s.received[m.Topic()], string(m.Payload()))
	}))
	return s
}

// Command sends a device one command, given as JSON.
func (s *StandIn) Command(device, payload string) {
	s.t.Helper()
	s.await(s.client.Publish("devices/"+device+"/commands", 1, false, payload))
}

// Received returns what a device has published so far on its topic replies or telemetry.
func (s *StandIn) Received(device, topic string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.received["devices/"+device+"/"+topic])
}

func (s *StandIn) await(token mqtt.Token) {
	s.t.Helper()
	if !token.WaitTimeout(patience) {
		s.t.Fatalf("the broker did not answer within %v", patience)
	}
	must(s.t, token.Error())
}

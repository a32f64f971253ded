package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"
)

const (
	mqtt311        = 4
	atLeastOnce    = 1
	subackFailure  = 0x80
	maxPacket      = 256 << 10
	connectTimeout = 30 * time.Second
	writeTimeout   = 10 * time.Second
	keepAlive      = time.Minute
	pingTimeout    = 30 * time.Second
	goodbyeMillis  = 250
)

var errSubscriptionRefused = errors.New("the server refused the subscription; check that the id is this device's own")

type mqttConnection struct {
	client mqtt.Client
	prefix string // of the device's topics
	losses chan error
}

// mqttTransport makes a new paho client for each connection. With paho's own
// reconnection, a publish that was never acknowledged reports success.
func mqttTransport(config Config) transport {
	return func(ctx context.Context, in inbox) (connection, error) {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		socket, err := config.Dial(ctx, "tcp", config.Server)
		if err != nil {
			return nil, err
		}
		c := &mqttConnection{prefix: "devices/" + config.ID + "/", losses: make(chan error, 1)}
		c.client = mqtt.NewClient(mqtt.NewClientOptions().
			AddBroker("tcp://dialed").
			SetCustomOpenConnectionFn(func(*url.URL, mqtt.ClientOptions) (net.Conn, error) { return socket, nil }).
			SetProtocolVersion(mqtt311). // or a refused login is tried again as 3.1
			SetClientID(config.ID).
			SetUsername(config.ID).
			SetPassword(config.Key).
			SetAutoReconnect(false).
			SetAutoAckDisabled(true).
			SetMaxIncomingPacketSize(maxPacket).
			SetKeepAlive(keepAlive).
			SetPingTimeout(pingTimeout).
			SetWriteTimeout(writeTimeout).
			SetConnectionLostHandler(func(_ mqtt.Client, err error) { c.losses <- err }))
		if err := c.open(ctx, in); err != nil {
			socket.Close()
			c.close()
			return nil, err
		}
		return c, nil
	}
}

func (c *mqttConnection) open(ctx context.Context, in inbox) error {
	err := c.await(ctx, c.client.Connect())
	if errors.Is(err, packets.ErrorRefusedNotAuthorised) || errors.Is(err, packets.ErrorRefusedBadUsernameOrPassword) {
		return fmt.Errorf("the server refused the login; check the device's id and key: %w", err)
	}
	if err != nil {
		return err
	}

	// The time comes first, so that commands and readings meet the right clock.
	// A device can do without it.
	err = c.subscribe(ctx, "time", func(_ mqtt.Client, m mqtt.Message) {
		if seconds, err := strconv.ParseUint(string(m.Payload()), 10, 36); err == nil {
			in.receiveTime(time.Unix(int64(seconds), 0))
		}
		m.Ack()
	})
	if err != nil && !errors.Is(err, errSubscriptionRefused) {
		return err
	}
	return c.subscribe(ctx, "commands", func(_ mqtt.Client, m mqtt.Message) {
		if in.receive(m.Payload()) {
			m.Ack()
		}
	})
}

func (c *mqttConnection) subscribe(ctx context.Context, topic string, handle mqtt.MessageHandler) error {
	token := c.client.Subscribe(c.prefix+topic, atLeastOnce, handle)
	if err := c.await(ctx, token); err != nil {
		return err
	}
	// paho gives no error for a refusal.
	if token.(*mqtt.SubscribeToken).Result()[c.prefix+topic] == subackFailure {
		return fmt.Errorf("%s%s: %w", c.prefix, topic, errSubscriptionRefused)
	}
	return nil
}

func (c *mqttConnection) await(ctx context.Context, r receipt) error {
	select {
	case <-r.Done():
		return r.Error()
	case err := <-c.losses:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *mqttConnection) send(topic string, payload []byte) receipt {
	return c.client.Publish(c.prefix+topic, atLeastOnce, false, payload)
}

func (c *mqttConnection) lost() <-chan error { return c.losses }

func (c *mqttConnection) close() { c.client.Disconnect(goodbyeMillis) }

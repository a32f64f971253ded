package uplink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// openWebSocket does not use paho's dialer, which takes neither a context nor a Dial.
func (r *Route) openWebSocket(ctx context.Context) (net.Conn, error) {
	dialer := websocket.Dialer{NetDialContext: r.Dial, TLSClientConfig: r.TLS, Subprotocols: []string{"mqtt"}}
	conn, response, err := dialer.DialContext(ctx, r.Server.String(), nil)
	if response != nil {
		defer response.Body.Close()
	}
	if errors.Is(err, websocket.ErrBadHandshake) {
		return nil, fmt.Errorf("%s answered %s; give the WebSocket endpoint, which ends in /mqtt", r.Server, response.Status)
	}
	if err != nil {
		return nil, err
	}
	return &stream{Conn: conn.NetConn(), socket: conn, messages: websocket.JoinMessages(conn, "")}, nil
}

// A stream is a WebSocket's messages as bytes, since a packet may span them [MQTT-6.0.0-2].
type stream struct {
	net.Conn // beneath the WebSocket, for addresses and Close
	messages io.Reader

	mu     sync.Mutex // paho writes its pings from a goroutine of their own
	socket *websocket.Conn
}

func (s *stream) Read(p []byte) (int, error) { return s.messages.Read(p) }

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Each message sets the socket's deadline anew, to this.
	_ = s.socket.SetWriteDeadline(time.Now().Add(writeTimeout))
	if err := s.socket.WriteMessage(websocket.BinaryMessage, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

package zksession

import (
	"encoding/binary"
	"net"
	"sync/atomic"
	"time"
)

// greetingSize covers the first three fields of the server's ConnectResponse: length, version and timeout.
const greetingSize = 12

// A greetedSocket notes the session timeout that the server grants, which the library keeps to itself.
type greetedSocket struct {
	net.Conn
	greeting []byte
	granted  atomic.Uint32 // in milliseconds
}

func (s *greetedSocket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if missing := greetingSize - len(s.greeting); missing > 0 {
		if s.greeting = append(s.greeting, p[:min(n, missing)]...); n >= missing {
			s.granted.Store(binary.BigEndian.Uint32(s.greeting[8:]))
		}
	}
	return n, err
}

func (s *greetedSocket) timeout() time.Duration {
	return time.Duration(s.granted.Load()) * time.Millisecond
}

// Package parking listens for TCP connections that need no goroutine while they
// are idle. A device is idle nearly always, and a goroutine that waited for it
// would be most of its memory.
//
// Only Linux has them. Elsewhere Listen gives ordinary connections, which no one can park.
package parking

import "net"

// A Spot is where the reader of one connection can leave it.
type Spot interface {
	// Idle runs peek, which must read from the connection or a layer above it, and
	// reports whether it found nothing. While it runs, Read does not wait.
	Idle(peek func() error) bool

	// Park calls resume once, when a Read would no longer wait: for input, the
	// end of input, the read deadline or Close. resume must not wait, nor use the connection.
	Park(resume func())
}

// SpotOf finds the spot under any layers that have a NetConn method, as TLS does. It returns nil if there is none.
func SpotOf(conn net.Conn) Spot {
	for {
		switch layer := conn.(type) {
		case Spot:
			return layer
		case interface{ NetConn() net.Conn }:
			conn = layer.NetConn()
		default:
			return nil
		}
	}
}

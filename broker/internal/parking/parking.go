// Package parking listens for TCP connections that need no goroutine while they
// are idle. A device is idle nearly always, and a goroutine that waited for it
// would be most of its memory.
//
// Only Linux has them. Elsewhere Listen gives ordinary connections, which no one can park.
package parking

import "net"

// A Parker is a connection that its reader can leave while it is idle.
type Parker interface {
	// Idle runs peek, which must read from the connection or a layer above it, and
	// reports whether it found nothing. While it runs, Read does not wait.
	Idle(peek func() error) bool

	// Park calls resume once, when a Read would no longer wait: for input, the
	// end of input, the read deadline or Close. resume must not wait, nor use the connection.
	Park(resume func())
}

// ParkerOf finds the Parker under any layers that have a NetConn method, as TLS does. It returns nil if there is none.
func ParkerOf(conn net.Conn) Parker {
	for {
		switch layer := conn.(type) {
		case Parker:
			return layer
		case interface{ NetConn() net.Conn }:
			conn = layer.NetConn()
		default:
			return nil
		}
	}
}

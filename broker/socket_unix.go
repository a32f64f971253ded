//go:build unix

package broker

import "syscall"

// tryWrite returns how much of p a socket took without waiting. An error shows again in the next ordinary write.
func tryWrite(socket syscall.RawConn, p []byte) (n int) {
	_ = socket.Control(func(fd uintptr) { n, _ = syscall.Write(int(fd), p) })
	return max(n, 0)
}

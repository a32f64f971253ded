//go:build !unix

package broker

import "syscall"

// tryWrite leaves all to an ordinary write, since here any write may wait.
func tryWrite(syscall.RawConn, []byte) int { return 0 }

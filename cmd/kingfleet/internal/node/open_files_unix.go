//go:build unix

package node

import "syscall"

// openFileLimit is the hard limit, give or take one, as Go raises the soft one at start.
func openFileLimit() uint64 {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // fails only on an unknown resource
	return uint64(limit.Cur)                             //nolint:unconvert // it is signed on some systems
}

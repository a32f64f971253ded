package parking

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// These calls never wait, so the runtime need not hear of them. If it did, it would
// wake thousands of times in a broadcast, to give the caller's core to another thread.

func receive(fd int, p []byte) (int, unix.Errno) { return transfer(unix.SYS_RECVFROM, fd, p, 0) }

func send(fd int, p []byte) (int, unix.Errno) {
	return transfer(unix.SYS_SENDTO, fd, p, unix.MSG_NOSIGNAL)
}

func transfer(call uintptr, fd int, p []byte, flags uintptr) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	return int(n), errno
}

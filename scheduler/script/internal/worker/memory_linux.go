package worker

import (
	"fmt"
	"os"
	"syscall"
)

// limitAddressSpace lets the process grow by limit bytes. A flat limit would
// be of no use, as an idle Go program has already reserved over a gigabyte.
func limitAddressSpace(limit int64) error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages int64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return err
	}
	size := uint64(pages*int64(os.Getpagesize()) + limit*addressesPerByte)
	return syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: size, Max: size})
}

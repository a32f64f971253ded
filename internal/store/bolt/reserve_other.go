//go:build !linux

package bolt

// Only on Linux is there a reserve.

func roomIn(string) (free, reserve int64, err error) { return 0, 0, nil }

func preallocate(string, int64, int64) error { return nil }

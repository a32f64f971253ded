package bolt

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// roomIn returns the bytes that are free on a folder's disk, and the size of a reserve there.
func roomIn(dir string) (free, reserve int64, err error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return 0, 0, &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	block := int64(disk.Frsize) //nolint:unconvert // it is narrower on some platforms
	return int64(disk.Bavail) * block, min(int64(disk.Blocks)*block/8, maxReserve), nil
}

// preallocate leaves the file's size as it is. It does nothing on a file system that cannot.
func preallocate(path string, offset, length int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, offset, length); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

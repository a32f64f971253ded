package cursor

import (
	"os"
	"os/exec"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	size        = 4
	inheritedFD = 3 // the first of exec.Cmd.ExtraFiles
)

// Share returns a cursor that the process of cmd can Inherit.
func Share(cmd *exec.Cmd) (Cursor, error) {
	fd, err := unix.MemfdCreate("cursor", unix.MFD_CLOEXEC)
	if err != nil {
		return Cursor{}, err
	}
	file := os.NewFile(uintptr(fd), "cursor")
	if err := file.Truncate(size); err != nil {
		file.Close()
		return Cursor{}, err
	}
	cmd.ExtraFiles = []*os.File{file}
	return attach(file)
}

// Inherit returns the cursor that the parent shared.
func Inherit() (Cursor, error) { return attach(os.NewFile(inheritedFD, "cursor")) }

func attach(file *os.File) (Cursor, error) {
	memory, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		file.Close()
		return Cursor{}, err
	}
	return Cursor{line: (*atomic.Int32)(unsafe.Pointer(&memory[0])), release: func() {
		_ = unix.Munmap(memory) // fails only for memory that is not mapped
		file.Close()
	}}, nil
}

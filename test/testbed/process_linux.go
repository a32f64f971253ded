package testbed

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// tiedToParent returns attributes that send a child the signal when this process ends.
// The child has its own process group, so that Ctrl-C leaves the order of shutdown to the parent.
func tiedToParent(signal syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: signal, Setpgid: true}
}

// dropRoot makes a child of root run as nobody, and gives that user dir.
func dropRoot(attr *syscall.SysProcAttr, dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return fmt.Errorf("find a user other than root: %w", err)
	}
	uid, _ := strconv.Atoi(nobody.Uid) // always decimal on Linux
	gid, _ := strconv.Atoi(nobody.Gid)
	attr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(dir, uid, gid)
}

package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// A Disk is a small file system, in memory.
type Disk struct {
	Dir string // an empty folder on it, which belongs to PostgreSQL's user

	t                 testing.TB
	filler, mountedIn string
	holder            *process
}

// SmallDisk mounts one for the length of the test. That is done in the mount namespace
// of a process of its own, so nothing is left behind, and others reach it through /proc.
func SmallDisk(t testing.TB, megabytes int) *Disk {
	t.Helper()
	d, err := LaunchDisk(megabytes)
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	d.t = t
	return d
}

// LaunchDisk is [SmallDisk] for a program, which must Close it, and cannot Fill it.
func LaunchDisk(megabytes int) (*Disk, error) {
	dir, err := os.MkdirTemp("", "kingfleet-disk-")
	if err != nil {
		return nil, err
	}
	d := &Disk{mountedIn: dir}
	namespaces, asOwner, owner := "-rm", "", new(syscall.SysProcAttr) // -r: root, in a user namespace
	if err := dropRoot(owner, dir); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	if user := owner.Credential; user != nil {
		namespaces, asOwner = "-m", fmt.Sprintf("setpriv --reuid %d --regid %d --clear-groups --pdeathsig keep", user.Uid, user.Gid)
	}
	cmd := exec.Command("unshare", namespaces, "sh", "-ec",
		fmt.Sprintf("mkdir disk; mount -t tmpfs -o size=%dm disk disk; exec %s sh -c 'mkdir disk/data; exec sleep infinity'", megabytes, asOwner))
	cmd.Dir, cmd.SysProcAttr = dir, tiedToParent(syscall.SIGKILL)

	d.holder, err = startProcess(cmd, func() bool {
		d.Dir = fmt.Sprintf("/proc/%d/cwd/disk/data", cmd.Process.Pid)
		_, err := os.Stat(d.Dir)
		return err == nil
	})
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.filler = filepath.Join(filepath.Dir(d.Dir), "filler")
	return d, nil
}

// Close unmounts the disk, with all that is on it.
func (d *Disk) Close() error {
	d.holder.stop(os.Kill)
	return os.RemoveAll(d.mountedIn)
}

// Fill takes all the room that is left but for some bytes, as another program might.
func (d *Disk) Fill(leave int64) {
	d.t.Helper()
	file, err := os.OpenFile(d.filler, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(d.t, err)
	defer file.Close()
	for chunk := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(chunk)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal(err)
	}
	info, err := file.Stat()
	must(d.t, err)
	must(d.t, file.Truncate(info.Size()-leave))
}

// Free gives back what Fill took.
func (d *Disk) Free() {
	d.t.Helper()
	must(d.t, os.Remove(d.filler))
}

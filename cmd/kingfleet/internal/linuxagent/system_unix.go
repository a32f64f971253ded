//go:build unix

package linuxagent

import (
	"os/exec"
	"syscall"
)

// killAsGroup makes a timeout or a cancel end the program's children too.
func killAsGroup(process *exec.Cmd) {
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
}

func makePipe(path string) error { return syscall.Mkfifo(path, 0o600) }

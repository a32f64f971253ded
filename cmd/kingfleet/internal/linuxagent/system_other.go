//go:build !unix

package linuxagent

import (
	"errors"
	"os/exec"
)

func killAsGroup(*exec.Cmd) {}

func makePipe(string) error { return errors.ErrUnsupported }

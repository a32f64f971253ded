//go:build !linux

package cursor

import (
	"os/exec"
	"sync/atomic"
)

// Share returns a cursor that stays at 0: here a crash or a timeout has no line.
func Share(*exec.Cmd) (Cursor, error) { return Inherit() }

// Inherit returns a cursor that only this process sees.
func Inherit() (Cursor, error) { return Cursor{line: new(atomic.Int32), release: func() {}}, nil }

// Package cursor shares the line that a script is running between a worker and
// its parent, which can then name it even after a crash or a timeout.
package cursor

import "sync/atomic"

// A Cursor is a line number that two processes see.
type Cursor struct {
	line    *atomic.Int32
	release func()
}

// Line returns the current line, or 0 before the first.
func (c Cursor) Line() int { return int(c.line.Load()) }

// SetLine moves the cursor.
func (c Cursor) SetLine(line int) { c.line.Store(int32(line)) }

// Close releases the cursor, which must not be used again.
func (c Cursor) Close() { c.release() }

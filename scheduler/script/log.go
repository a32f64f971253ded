package script

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
)

var logCutNote = fmt.Sprintf("\n[the log is cut at %d KiB]\n", MaxLogBytes>>10)

// A runLog keeps the start of what a script prints. It masks whole lines, so
// that a secret printed in pieces is still found.
type runLog struct {
	mask masker
	sink func(string)

	mu      sync.Mutex
	partial []byte // a line that has not ended
	kept    strings.Builder
	full    bool
}

func (l *runLog) write(text []byte) (full bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.full {
		return true
	}
	l.partial = append(l.partial, text...)
	end := bytes.LastIndexByte(l.partial, '\n') + 1
	l.keep(l.mask.text(string(l.partial[:end])))
	l.partial = l.partial[end:]
	if len(l.partial) > 2*MaxLogBytes {
		// The line will not fit. Its end may be the start of a secret.
		masked := l.mask.text(string(l.partial))
		l.cut(masked[:max(0, len(masked)-l.mask.longest)])
	}
	return l.full
}

func (l *runLog) room() int { return MaxLogBytes - len(logCutNote) - l.kept.Len() }

func (l *runLog) keep(masked string) {
	if len(masked) > l.room() {
		l.cut(masked)
	} else {
		l.emit(masked)
	}
}

func (l *runLog) cut(masked string) {
	if !l.full {
		l.emit(strings.ToValidUTF8(masked[:min(len(masked), l.room())], "") + logCutNote)
		l.full = true
	}
}

func (l *runLog) emit(text string) {
	if l.full || text == "" {
		return
	}
	l.kept.WriteString(text)
	if l.sink != nil {
		l.sink(text)
	}
}

func (l *runLog) close() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.keep(l.mask.text(string(l.partial)))
	return l.kept.String()
}

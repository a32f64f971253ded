package sheet

import (
	"fmt"
	"strings"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	maxFaults = 100
	maxNotes  = 300 // one for each column, and some
)

// A Fault is one thing to mend in a file.
type Fault struct {
	Row    int    `json:"row,omitempty"` // 0 for the file as a whole
	Reason string `json:"reason"`
}

// A FileError refuses a file. It is a fleet.ErrInvalid, and its text has a line for each fault.
type FileError struct {
	Name      string
	Faults    []Fault
	Truncated bool // there are more

	// Titles are the cells of the header, or of the row that looks most like one.
	Titles []string
}

func (e *FileError) Error() string {
	var lines []string
	for _, fault := range e.Faults {
		place := e.Name
		if fault.Row > 0 {
			place = fmt.Sprintf("%s, row %d", e.Name, fault.Row)
		}
		lines = append(lines, place+": "+fault.Reason)
	}
	if e.Truncated {
		lines = append(lines, fmt.Sprintf("%s: these are the first %d faults; mend them to see the rest", e.Name, len(e.Faults)))
	}
	return strings.Join(lines, "\n")
}

func (e *FileError) Unwrap() error { return fleet.Invalidf("%s", e.Error()) }

// Faultf enters a fault in a row, or with row 0, in the whole file.
func (t *Table) Faultf(row int, format string, args ...any) {
	if len(t.faults.Faults) == maxFaults {
		t.faults.Truncated = true
		return
	}
	t.faults.Faults = append(t.faults.Faults, Fault{row, fmt.Sprintf(format, args...)})
}

// Notef tells a person of something that is no fault.
func (t *Table) Notef(format string, args ...any) {
	switch {
	case len(t.Notes) < maxNotes:
		t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
	case len(t.Notes) == maxNotes:
		t.Notes = append(t.Notes, fmt.Sprintf("these are the first %d notes", maxNotes))
	}
}

// Err returns the faults so far as a *FileError, or nil.
func (t *Table) Err() error {
	if len(t.faults.Faults) == 0 {
		return nil
	}
	faults := t.faults // a copy, so that the error does not keep the file in memory
	return &faults
}

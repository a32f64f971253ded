// Package compat lets a test hold an interface to what a release has promised.
// An interface is boiled down to facts, and compared with a golden file: it may
// offer more than the file says, but it may neither offer less nor demand more.
package compat

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const demandPrefix = "requires "

// A fact is one trait of one subject, such as a flag's default or a field's type.
type fact struct{ subject, trait string }

func (f fact) String() string { return f.subject + ": " + f.trait }

// A Surface is all that callers of an interface may count on. The number
// beside a demand is how much room it leaves them.
type Surface map[fact]float64

// Offer notes a trait that callers may rely on.
func (s Surface) Offer(subject, format string, args ...any) {
	s[fact{subject, fmt.Sprintf(format, args...)}] = 0
}

// Demand notes something that callers must do to use a subject.
func (s Surface) Demand(subject, what string) { s.bound(subject, what, 0) }

func (s Surface) bound(subject, what string, room float64) {
	s[fact{subject, demandPrefix + what}] = room
}

// Text returns a fact a line, in order. It leaves out the size of bounds.
func (s Surface) Text() []byte {
	var lines []string
	for f := range s {
		lines = append(lines, f.String()+"\n")
	}
	slices.Sort(lines)
	return []byte(strings.Join(lines, ""))
}

// FromText reverses Text.
func FromText(text []byte) (Surface, error) {
	s := Surface{}
	for line := range strings.Lines(string(text)) {
		subject, trait, ok := strings.Cut(strings.TrimRight(line, "\r\n"), ": ")
		if !ok {
			return nil, fmt.Errorf(`the line %q is not "subject: trait"`, line)
		}
		s[fact{subject, trait}] = 0
	}
	return s, nil
}

// breaks lists the ways in which s would fail a caller of released.
func (s Surface) breaks(released Surface) []string {
	found := map[string]bool{}
	subjects := map[string]bool{}
	for f := range released {
		subjects[f.subject] = true
		if _, kept := s[f]; !kept && !strings.HasPrefix(f.trait, demandPrefix) {
			found["gone: "+f.String()] = true
		}
	}
	for f, room := range s {
		before, known := released[f]
		if strings.HasPrefix(f.trait, demandPrefix) && subjects[f.subject] && (!known || room < before) {
			found["stricter: "+f.String()] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// Package query is the language in which people pick devices: its syntax, and how its values compare.
// Which names exist and what they hold is left to the caller, so a query can be put to a
// whole fleet, as package registry does, or to one record.
//
// The logic has three values. A comparison with a value that is missing, or of another
// sort, is neither true nor false, and nor is its negation.
//
// The parser is our own: the grammar has ten rules, and a general expression library would add
// megabytes, and forms that we would then have to refuse one by one.
package query

import (
	"fmt"
	"iter"
	"regexp"
	"strconv"
)

// An Expr is an And, an Or, a Not or a *Term.
type Expr interface {
	walk(yield func(*Term) bool) bool
}

type (
	And []Expr
	Or  []Expr
	Not struct{ Expr }
)

// A Term asks one thing about one field.
type Term struct {
	Position int // of its first character, counted from 1
	Field    Field
	Op       Op
	Literals []Literal

	texts map[string]bool // those of an Equal whose literals are all text
}

// An Op is what a term asks.
type Op uint8

const (
	Equal Op = iota // to any of the literals
	Less
	AtMost
	Greater
	AtLeast
	Is      // the field by itself, which is to be true
	Has     // has(field)
	Lists   // "pilot" in tags
	InGroup // group("pilot"), which has no field
)

// The scopes of a field. A bare name has none.
const (
	Attributes = "attributes"
	Reported   = "reported"
)

// A Field names a value.
type Field struct{ Scope, Name string }

// Tags is a device's one field that is a list.
var Tags = Field{Name: "tags"}

var plainName = regexp.MustCompile(`^` + nameRest + `+$`)

// String writes the field as a query does.
func (f Field) String() string {
	switch {
	case f.Scope == "":
		return f.Name
	case plainName.MatchString(f.Name):
		return f.Scope + "." + f.Name
	}
	return f.Scope + "[" + strconv.Quote(f.Name) + "]"
}

// Terms yields those of an expression, from left to right.
func Terms(e Expr) iter.Seq[*Term] { return func(yield func(*Term) bool) { e.walk(yield) } }

func (t *Term) walk(yield func(*Term) bool) bool { return yield(t) }
func (o Or) walk(yield func(*Term) bool) bool    { return And(o).walk(yield) }

func (a And) walk(yield func(*Term) bool) bool {
	for _, e := range a {
		if !e.walk(yield) {
			return false
		}
	}
	return true
}

// An Error is a mistake at one place in a query.
type Error struct {
	Position int // in characters, counted from 1
	Reason   string
}

func (e *Error) Error() string { return fmt.Sprintf("position %d: %s", e.Position, e.Reason) }

// Errorf returns a mistake in the term.
func (t *Term) Errorf(format string, args ...any) error {
	return &Error{t.Position, fmt.Sprintf(format, args...)}
}

// Selecting writes the condition that a field has a value, or lacks one.
func Selecting(f Field, v Value) string {
	switch {
	case v.Kind == Missing:
		return fmt.Sprintf("not has(%s)", f)
	case f == Tags:
		return strconv.Quote(v.text) + " in tags"
	case v.Kind == Number || v.Kind == Bool:
		return fmt.Sprintf("%s == %s", f, v)
	case v.text == "":
		return fmt.Sprintf(`%s < " "`, f) // since a query may not spell empty text
	}
	return fmt.Sprintf("%s == %q", f, v)
}

package compile

import (
	"cmp"
	"go/scanner"
	"go/token"
	"slices"
	"strings"
	"unicode/utf8"
)

// A script's leading imports go after packageClause, and the rest of it
// between opening and closing.
const (
	packageClause = "package main;"
	opening       = "func " + Entry + "() (_ any) {"
	closing       = ";return nil}"
)

// A source is a script, the Go file made of it, and the edits to that file.
type source struct {
	script    string
	bodyStart int   // offset in script of the first statement
	newlines  []int // offsets in script
	wrapped   string
	base      token.Pos // of wrapped, once parsed
	edits     []edit
}

// An edit replaces wrapped[start:end] with text.
type edit struct {
	start, end int
	text       string
	rank       int // orders the edits at one offset
}

// wrap makes a script the body of the one function of a file.
func wrap(script string) (*source, *Error) {
	// The line break ends a last import or comment.
	s := &source{script: strings.TrimPrefix(script, "\ufeff") + "\n"}
	for i := range len(s.script) {
		if s.script[i] == '\n' {
			s.newlines = append(s.newlines, i)
		}
	}
	if fault := s.findBody(); fault != nil {
		return nil, fault
	}
	imports, body := s.script[:s.bodyStart], s.script[s.bodyStart:]
	s.wrapped = packageClause + imports + opening + body + closing
	return s, nil
}

// findBody sets bodyStart, and reports the faults that the parser would miss
// or misplace because of the wrapping. Above all, braces must balance, or the
// script could close its function and declare others.
func (s *source) findBody() *Error {
	file := token.NewFileSet().AddFile("", -1, len(s.script))
	var fault *Error
	report := func(offset int, message string) { fault = cmp.Or(fault, s.errorIn(offset, message)) }
	var tokens scanner.Scanner
	tokens.Init(file, []byte(s.script), func(at token.Position, message string) { report(at.Offset, message) }, 0)

	var (
		braces           []int
		parens           int
		inImport, inBody bool
		previous         token.Token
	)
	for fault == nil {
		pos, tok, text := tokens.Scan()
		offset := file.Offset(pos)
		if !inBody && !inImport && tok != token.IMPORT {
			inBody, s.bodyStart = true, offset
		}
		switch tok {
		case token.EOF:
			if len(braces) > 0 {
				report(braces[len(braces)-1], "this { is never closed")
			} else if inImport {
				report(offset, "the list of imports is never closed")
			}
			return fault
		case token.PACKAGE:
			report(offset, "a script is the body of a function; leave out the package line and func main")
		case token.IMPORT:
			if inImport = true; inBody {
				report(offset, "imports go before the first statement")
			}
		case token.LPAREN:
			parens++
		case token.RPAREN:
			parens--
		case token.SEMICOLON:
			inImport = inImport && parens > 0
		case token.LBRACE:
			braces = append(braces, offset)
		case token.RBRACE:
			if len(braces) == 0 {
				return s.errorIn(offset, "this } closes nothing")
			}
			braces = braces[:len(braces)-1]
		case token.IDENT:
			if strings.HasPrefix(text, reserved) {
				report(offset, "names that start with "+reserved+" are reserved")
			} else if previous == token.FUNC {
				report(offset, "a script is the body of a function; declare one inside it as "+text+" := func(...) {...}")
			}
		}
		previous = tok
	}
	return fault
}

func (s *source) offset(pos token.Pos) int { return int(pos - s.base) }

// unwrap turns an offset in wrapped into one in script.
func (s *source) unwrap(offset int) int {
	offset -= len(packageClause)
	if offset > s.bodyStart {
		offset = max(s.bodyStart, offset-len(opening))
	}
	return min(max(offset, 0), len(s.script))
}

func (s *source) line(pos token.Pos) int {
	before, _ := slices.BinarySearch(s.newlines, s.unwrap(s.offset(pos)))
	return before + 1
}

// errorAt places a message at an offset in wrapped.
func (s *source) errorAt(offset int, message string) *Error {
	if offset >= len(s.wrapped)-len(closing)-1 {
		return s.errorIn(len(strings.TrimRight(s.script, " \t\r\n")), "the script ends in the middle of a statement")
	}
	return s.errorIn(s.unwrap(offset), message)
}

// errorIn places a message at an offset in script.
func (s *source) errorIn(offset int, message string) *Error {
	before := s.script[:offset]
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	return &Error{Line: strings.Count(before, "\n") + 1, Column: column + 1, Message: message}
}

// replace puts text in place of a range.
func (s *source) replace(from, to token.Pos, text string) {
	s.edits = append(s.edits, edit{s.offset(from), s.offset(to), text, len(s.edits) + 1})
}

// before and after insert text beside a node. Nodes are visited from the
// outside in, so at one offset later text goes closer to its node.
func (s *source) before(pos token.Pos, text string) { s.replace(pos, pos, text) }

func (s *source) after(end token.Pos, text string) {
	s.edits = append(s.edits, edit{s.offset(end), s.offset(end), text, -len(s.edits)})
}

// render applies the edits, and adds header after the package clause.
func (s *source) render(header string) string {
	slices.SortFunc(s.edits, func(a, b edit) int {
		return cmp.Or(a.start-b.start, a.end-b.end, a.rank-b.rank)
	})
	var out strings.Builder
	out.WriteString(packageClause + header)
	done := len(packageClause)
	for _, e := range s.edits {
		if e.start >= done { // otherwise it lies in a range that was replaced
			out.WriteString(s.wrapped[done:e.start] + e.text)
			done = e.end
		}
	}
	return out.String() + s.wrapped[done:]
}

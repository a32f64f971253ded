// Package compile turns a script into a Go file that yaegi runs correctly.
//
// yaegi checks little, lacks some of the language and silently gets other
// parts wrong. So a script is first parsed and type-checked by Go's own
// packages, and then each form that yaegi mishandles is rewritten or refused.
package compile

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"reflect"
	"strings"
)

const (
	// Entry is the function of a Program that runs the script: a func() any.
	Entry = reserved + "Run"
	// Prelude is the package whose names a script uses without a qualifier.
	Prelude = "prelude"

	// reserved starts every name that rewriting adds.
	reserved = "_kf"
)

// A Library holds what a script may import: symbols in yaegi's notation, by
// import path and name.
type Library map[string]map[string]reflect.Value

// A Program is a script, ready for yaegi.
type Program struct {
	Source  string
	Imports Library // all that Source imports
}

// An Error is a fault at a place in the script. Both numbers start at 1, and
// a column counts characters.
type Error struct {
	Line, Column int
	Message      string
}

func (e *Error) Error() string { return fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Message) }

// Script compiles text against lib. As the program runs, it keeps its current
// line in cursor.
func Script(text string, lib Library, cursor Cursor) (Program, *Error) {
	src, fault := wrap(text)
	if fault != nil {
		return Program{}, fault
	}
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "", src.wrapped, parser.SkipObjectResolution)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		return Program{}, src.errorAt(list[0].Pos.Offset, list[0].Msg)
	}
	src.base = file.FileStart

	imports := newImporter(fset, lib, file)
	if fault := imports.resolve(src, file); fault != nil {
		return Program{}, fault
	}
	r := rewriter{src: src, imports: imports}
	r.hideUnexportedFields(file)
	if r.info, fault = typeCheck(src, fset, file, imports); fault != nil {
		return Program{}, fault
	}
	ast.PreorderStack(file, nil, r.visit)
	r.checkInterfaces()
	if r.refusal != nil {
		return Program{}, r.refusal
	}
	header, used := imports.header(cursor)
	return Program{Source: src.render(header), Imports: used}, nil
}

// typeCheck returns the file's types, or its first fault.
func typeCheck(src *source, fset *token.FileSet, file *ast.File, imports *importer) (*types.Info, *Error) {
	info := &types.Info{
		Types:     map[ast.Expr]types.TypeAndValue{},
		Defs:      map[*ast.Ident]types.Object{},
		Uses:      map[*ast.Ident]types.Object{},
		Instances: map[*ast.Ident]types.Instance{},
	}
	var first *types.Error
	config := types.Config{Importer: imports, Error: func(err error) {
		fault, _ := errors.AsType[types.Error](err)
		// An unused name harms nothing, and is usual while trying a script out.
		unused := fault.Soft && strings.Contains(fault.Msg, "and not used")
		continuation := strings.HasPrefix(fault.Msg, "\t")
		if !unused && !continuation && (first == nil || fault.Pos < first.Pos) {
			first = &fault
		}
	}}
	_ = types.NewChecker(&config, fset, imports.script, info).Files([]*ast.File{file}) // faults go to config.Error
	if first != nil {
		return nil, src.errorAt(src.offset(first.Pos), first.Msg)
	}
	return info, nil
}

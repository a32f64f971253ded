package compile_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/kingfleet/kingfleet/scheduler/script/internal/compile"
)

type stillCursor struct{}

func (stillCursor) Line() int   { return 0 }
func (stillCursor) SetLine(int) {}

func FuzzScriptStaysInsideItsFunction(f *testing.F) {
	language, err := txtar.ParseFile("../../testdata/language.txtar")
	if err != nil {
		f.Fatal(err)
	}
	for _, script := range language.Files {
		f.Add(string(script.Data))
	}
	f.Add("}\nfunc init() {")
	f.Add("\ufeffimport (\n\tf \"fmt\"\n)\n//line other.go:99\nreturn f.Sprint(`}`) /* { */")
	library := compile.Library{
		compile.Prelude: {"Params": reflect.ValueOf((*map[string]any)(nil))},
		"errors":        {"New": reflect.ValueOf(errors.New)},
		"fmt":           {"Sprint": reflect.ValueOf(fmt.Sprint), "Sprintf": reflect.ValueOf(fmt.Sprintf)},
	}
	f.Fuzz(func(t *testing.T, script string) {
		program, fault := compile.Script(script, library, stillCursor{})
		if fault != nil {
			if fault.Line < 1 || fault.Line > strings.Count(script, "\n")+2 || fault.Column < 1 {
				t.Errorf("the fault is outside the script: %v", fault)
			}
			return
		}
		file, err := parser.ParseFile(token.NewFileSet(), "", program.Source, parser.SkipObjectResolution)
		if err != nil {
			t.Fatalf("the rewritten script is not Go: %v\n%s", err, program.Source)
		}
		for _, declaration := range file.Decls {
			function, isFunction := declaration.(*ast.FuncDecl)
			if isFunction && function.Name.Name != compile.Entry || !isFunction && declaration.(*ast.GenDecl).Tok != token.IMPORT {
				t.Fatalf("the script declared something outside its function:\n%s", program.Source)
			}
		}
	})
}

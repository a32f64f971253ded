package compat

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/kingfleet/kingfleet"

func TestGoAPIKeepsItsPromises(t *testing.T) {
	compiled := map[string]string{}
	listing := goCommand(t, "../..", "list", raceFlag(), "-export", "-f={{.ImportPath}} {{.Export}}", "./device-agent/...", "./ring/...", "./scheduler/namespace/...")
	for line := range strings.Lines(listing) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		compiled[path] = file
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	s := Surface{}
	for path := range compiled {
		if slices.Contains(strings.Split(path, "/"), "internal") {
			continue
		}
		p, err := packages.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		s.notePackage(p)
	}
	Check(t, "testdata/go-api.txt", s.Text(), FromText)
}

func TestOnlyAChangeThatFailsACallerBreaksTheGoAPI(t *testing.T) {
	const source = `package p
		const Slots = 1024
		type Config struct{ ID string; inner }
		type inner struct{ Zone string }
		type Store interface{ Get(key string) error }
		func (Config) Check() {}
		func New(c Config, done func(err error)) {}`
	surfaceOf := func(source string) Surface {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "", source, 0)
		if err != nil {
			t.Fatal(err)
		}
		p, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
		if err != nil {
			t.Fatal(err)
		}
		s := Surface{}
		s.notePackage(p)
		return s
	}
	released, err := FromText(surfaceOf(source).Text())
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, new, breaks string }{
		{"ID string", "ID, Key, secret string", ""},
		{"c Config, done func(err error)", "config Config, f func(error)", ""},
		{"const", "type Clock interface{ Now() }; const", ""},
		{"inner", "hidden", ""},

		{"func New", "func Open", "p.New"},
		{"c Config", "c *Config", "p.New"},
		{"1024", "512", "p.Slots"},
		{"ID string", "ID int", "p.Config.ID"},
		{"Zone", "zone", "p.Config.Zone"},
		{"(Config) Check", "(*Config) Check", "p.Config.Check"},
		{"error }", "error; Put() }", "requires the method Put"},
	} {
		wantBreak(t, c.new, surfaceOf(strings.ReplaceAll(source, c.old, c.new)), released, c.breaks)
	}
}

func (s Surface) notePackage(p *types.Package) {
	path := strings.TrimPrefix(p.Path(), module+"/")
	s.Offer(path, "package %s", p.Name())
	for _, name := range slices.DeleteFunc(p.Scope().Names(), func(name string) bool { return !token.IsExported(name) }) {
		subject := path + "." + name
		switch object := p.Scope().Lookup(name).(type) {
		case *types.Const:
			s.Offer(subject, "const %s = %s", spell(object.Type()), object.Val().ExactString())
		case *types.Var:
			s.Offer(subject, "var %s", spell(object.Type()))
		case *types.Func:
			s.Offer(subject, "%s", spell(object.Type()))
		case *types.TypeName:
			s.noteType(subject, object.Type())
		}
	}
}

func (s Surface) noteType(subject string, t types.Type) {
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		s.Offer(subject, "type struct")
		s.noteFields(subject, underlying)
	case *types.Interface:
		s.Offer(subject, "type interface")
		for method := range underlying.Methods() {
			s.Demand(subject, "the method "+method.Name())
		}
	default:
		s.Offer(subject, "type %s", spell(underlying))
	}
	for receiver, t := range map[string]types.Type{"value": t, "pointer": types.NewPointer(t)} {
		for method := range types.NewMethodSet(t).Methods() {
			if method.Obj().Exported() {
				s.Offer(subject+"."+method.Obj().Name(), "%s method %s", receiver, spell(method.Type()))
			}
		}
	}
}

func (s Surface) noteFields(subject string, fields *types.Struct) {
	for field := range fields.Fields() {
		if field.Exported() {
			s.Offer(subject+"."+field.Name(), "field %s", spell(field.Type()))
		} else if promoted, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() {
			s.noteFields(subject, promoted)
		}
	}
}

// spell writes a type without the names of its parameters, on which no caller depends.
func spell(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return strings.ReplaceAll(types.TypeString(t, nil), module+"/", "")
	}
	list := func(tuple *types.Tuple, variadic bool) string {
		var spelled []string
		for v := range tuple.Variables() {
			spelled = append(spelled, spell(v.Type()))
		}
		if last := len(spelled) - 1; variadic {
			spelled[last] = "..." + strings.TrimPrefix(spelled[last], "[]")
		}
		return "(" + strings.Join(spelled, ", ") + ")"
	}
	return strings.TrimSuffix("func"+list(signature.Params(), signature.Variadic())+" "+list(signature.Results(), false), " ()")
}

package compile

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

// A generic is a function that yaegi lacks. go/types sees its signature, and
// each use becomes a function literal with the type arguments filled in.
type generic struct{ typeParams, signature, body string }

const (
	anySlice        = "S ~[]E, E any"
	comparableSlice = "S ~[]E, E comparable"
	orderedSlice    = "S ~[]E, E ordered"
	anyMap          = "M ~map[K]V, K comparable, V any"

	orderedConstraint = "type ordered interface{ ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64 | ~string }"

	// x != x holds for NaN alone, which sorts first and wins min and max.
	sortBody    = "_kf.Sort(s, func(i, j int) bool { a := s[i]; b := s[j]; if a != a { return b == b }; return a < b })"
	sortByBody  = "_kf.Sort(s, func(i, j int) bool { order := f(s[i], s[j]); return order < 0 })"
	collectBody = "var s []E; seq(func(e E) bool { s = append(s, e); return true }); "
	minBody     = "m := s[0]; for _, e := range s { if e < m || e != e { m = e } }; return m"
	maxBody     = "m := s[0]; for _, e := range s { if e > m || e != e { m = e } }; return m"
)

var generics = map[string]map[string]generic{
	"cmp": {
		"Compare": {"E ordered", "(a, b E) int", "if a < b || a != a && b == b { return -1 }; if a > b || a == a && b != b { return 1 }; return 0"},
		"Or":      {"E comparable", "(s ...E) E", "var zero E; for _, e := range s { if e != zero { return e } }; return zero"},
	},
	"maps": {
		"Keys":   {anyMap, "(m M) func(func(K) bool)", "return func(yield func(K) bool) { for k := range m { if !yield(k) { return } } }"},
		"Values": {anyMap, "(m M) func(func(V) bool)", "return func(yield func(V) bool) { for _, v := range m { if !yield(v) { return } } }"},
	},
	"slices": {
		"Clone":          {anySlice, "(s S) S", "if s == nil { return s }; c := make(S, len(s)); copy(c, s); return c"},
		"Collect":        {"E any", "(seq func(func(E) bool)) []E", collectBody + "return s"},
		"Contains":       {comparableSlice, "(s S, v E) bool", "for _, e := range s { if e == v { return true } }; return false"},
		"ContainsFunc":   {anySlice, "(s S, f func(E) bool) bool", "for _, e := range s { if f(e) { return true } }; return false"},
		"Index":          {comparableSlice, "(s S, v E) int", "for i, e := range s { if e == v { return i } }; return -1"},
		"Max":            {orderedSlice, "(s S) E", maxBody},
		"Min":            {orderedSlice, "(s S) E", minBody},
		"Reverse":        {anySlice, "(s S)", "for i := 0; i < len(s)/2; i++ { j := len(s)-1-i; e := s[i]; s[i] = s[j]; s[j] = e }"},
		"Sort":           {orderedSlice, "(s S)", sortBody},
		"SortFunc":       {anySlice, "(s S, f func(a, b E) int)", sortByBody},
		"SortStableFunc": {anySlice, "(s S, f func(a, b E) int)", sortByBody},
		"Sorted":         {"E ordered", "(seq func(func(E) bool)) []E", collectBody + sortBody + "; return s"},
	},
}

var builtins = map[string]generic{
	"min": {signature: "(s ...E) E", body: minBody},
	"max": {signature: "(s ...E) E", body: maxBody},
}

func declareGenerics(fset *token.FileSet, name string) (*types.Package, error) {
	var text strings.Builder
	fmt.Fprintf(&text, "package %s; %s", name, orderedConstraint)
	for function, g := range generics[name] {
		fmt.Fprintf(&text, "; func %s[%s]%s {}", function, g.typeParams, g.signature)
	}
	file, err := parser.ParseFile(fset, name, text.String(), parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	config := types.Config{IgnoreFuncBodies: true}
	return config.Check(name, fset, []*ast.File{file}, nil)
}

var typeParameter = regexp.MustCompile(`\b[SEMKV]\b`)

func (g generic) literal(typeArgs map[string]string) string {
	text := "(func" + g.signature + " { " + g.body + " })"
	return typeParameter.ReplaceAllStringFunc(text, func(name string) string { return typeArgs[name] })
}

// instantiate replaces a use of a generic function, such as slices.Sort.
func (r *rewriter) instantiate(use *ast.SelectorExpr, parent ast.Node) {
	instance, ok := r.info.Instances[use.Sel]
	if !ok {
		return
	}
	function := r.info.Uses[use.Sel].(*types.Func)
	typeArgs := map[string]string{}
	for param := range function.Signature().TypeParams().TypeParams() {
		typeArgs[param.Obj().Name()] = r.imports.spell(instance.TypeArgs.At(param.Index()))
		if t := instance.TypeArgs.At(param.Index()); param.Constraint().String() == "comparable" {
			r.compare(use, t, t)
		}
	}
	end := use.End()
	switch parent.(type) {
	case *ast.IndexExpr, *ast.IndexListExpr: // explicit type arguments
		end = parent.End()
	}
	r.src.replace(use.Pos(), end, generics[function.Pkg().Path()][function.Name()].literal(typeArgs))
}

// builtin supplies or refuses the built-in functions that yaegi lacks or gets wrong.
func (r *rewriter) builtin(call *ast.CallExpr, ancestors []ast.Node) {
	id, ok := ast.Unparen(call.Fun).(*ast.Ident)
	if !ok || !r.info.Types[call.Fun].IsBuiltin() {
		return
	}
	switch result := r.info.Types[call]; id.Name {
	case "min", "max":
		if result.Value != nil {
			r.src.replace(call.Pos(), call.End(), r.constant(result))
			return
		}
		r.src.replace(id.Pos(), id.End(), builtins[id.Name].literal(map[string]string{"E": r.imports.spell(result.Type)}))
	case "append":
		r.appended(call)
	case "clear":
		r.src.replace(id.Pos(), id.End(), reserved+".Clear")
	case "panic": // yaegi's own wraps the value in a reflect.Value
		r.src.replace(id.Pos(), id.End(), reserved+".Panic")
	case "recover":
		i := slices.Index(ancestors, ast.Node(innermostFunction(ancestors)))
		if _, diverted := ancestors[len(ancestors)-1].(*ast.DeferStmt); i < 0 || diverted || !deferredInPlace(ancestors[:i+1]) {
			r.refuse(call, "recover is supported only in a function that is written in place, as defer func() {...}()")
			return
		}
		r.src.replace(id.Pos(), id.End(), deferralsOf(innermostBody(ancestors[:i]))+".Recover")
	case "new":
		if !r.info.Types[call.Args[0]].IsType() {
			r.refuse(call, "new with a value is not supported; declare a variable and take its address")
		}
	}
}

// appended gives values the type of the list's elements. yaegi would spread
// a []any that is meant as one element, and panic on a nil.
func (r *rewriter) appended(call *ast.CallExpr) {
	if _, several := r.info.TypeOf(call.Args[0]).(*types.Tuple); several {
		r.refuse(call, "appending a call's several results is not supported; put them in variables first")
		return
	}
	if call.Ellipsis.IsValid() {
		return
	}
	element := r.info.TypeOf(call).Underlying().(*types.Slice).Elem()
	for _, value := range call.Args[1:] {
		switch r.info.TypeOf(value).Underlying().(type) {
		case *types.Slice, *types.Array:
			r.box(value, element)
		}
		if r.info.Types[value].IsNil() && !types.IsInterface(element) {
			r.surround(value, "("+r.imports.spell(element)+")(", ")")
		}
	}
}

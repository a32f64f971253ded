package compile

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

// yaegi builds a script's types with package reflect, which cannot name them.
// That shows only once a value is in an interface, so the script's uses of
// interfaces are gathered, and refused where they could tell.
type interfaces struct {
	held    []types.Type // what the script puts in one, and may get back
	probes  []probe
	formats []format

	verbs     []string   // those in all of the script's text
	freeForms []ast.Expr // values printed by a format that is no constant, and may have any of them
}

// A probe asks an interface whether it holds a type.
type probe struct {
	at     ast.Node
	wanted types.Type // an interface stands for all that it may hold
}

// A format prints a value with a verb that shows names.
type format struct {
	value ast.Expr
	verb  string
}

var (
	anyType = types.Universe.Lookup("any").Type()

	// decoded is what the library puts in an interface.
	decoded = []types.Type{
		types.Typ[types.Bool], types.Typ[types.String], types.Typ[types.Float64], types.Typ[types.Int64],
		types.NewSlice(anyType), types.NewMap(types.Typ[types.String], anyType),
	}

	namingVerb = regexp.MustCompile(`%[-\d.]*T|%[#+]v`)
)

func isAny(t types.Type) bool {
	if t == nil {
		return false
	}
	i, ok := t.Underlying().(*types.Interface)
	return ok && i.Empty()
}

// watchInterfaces notes what node puts in interfaces, and what it asks of them.
func (r *rewriter) watchInterfaces(node ast.Node, ancestors []ast.Node) {
	library := ""
	switch n := node.(type) {
	case *ast.CallExpr:
		library = r.libraryOf(n)
		r.watchFormat(n)
	case *ast.BasicLit:
		if _, passed := ancestors[len(ancestors)-1].(*ast.CallExpr); !passed {
			r.interfaces.verbs = append(r.interfaces.verbs, namingVerb.FindAllString(n.Value, -1)...)
		}
	case *ast.ReturnStmt:
		if innermostFunction(ancestors) == nil && len(n.Results) > 0 {
			r.checkFields(n.Results[0], r.info.TypeOf(n.Results[0]), "encoding/json")
		}
	case *ast.MapType:
		r.compare(n, r.info.TypeOf(n.Key), r.info.TypeOf(n.Key))
	case *ast.TypeAssertExpr:
		if n.Type != nil {
			r.ask(n.Type)
		}
	}
	for _, f := range r.flows(node, ancestors) {
		if f.to == nil || !types.IsInterface(f.to) || types.IsInterface(f.from) {
			continue
		}
		r.checkFields(f.value, f.from, library)
		if library == "" || strings.HasPrefix(library, "sync") { // no other package gives a value back
			r.interfaces.held = append(r.interfaces.held, f.from)
		}
	}
}

// libraryOf returns the path of the package whose function or method is called, or "".
func (r *rewriter) libraryOf(call *ast.CallExpr) string {
	if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		if function, ok := r.info.Uses[selector.Sel].(*types.Func); ok && function.Pkg() != nil {
			return function.Pkg().Path()
		}
	}
	return ""
}

func (r *rewriter) watchFormat(call *ast.CallExpr) {
	if signature, ok := r.info.TypeOf(call.Fun).(*types.Signature); ok && signature.Variadic() {
		if i := signature.Params().Len() - 2; i >= 0 && i < len(call.Args) && r.info.Types[call.Args[i]].Value == nil {
			r.interfaces.freeForms = append(r.interfaces.freeForms, call.Args[i+1:]...)
		}
	}
	var verbs []string
	for _, argument := range call.Args {
		for _, verb := range verbs {
			r.interfaces.formats = append(r.interfaces.formats, format{argument, verb})
		}
		if text := r.info.Types[argument].Value; verbs == nil && text != nil && text.Kind() == constant.String {
			verbs = namingVerb.FindAllString(constant.StringVal(text), -1)
		}
	}
}

// ask notes the type of an assertion, or of a case in a type switch.
func (r *rewriter) ask(t ast.Expr) {
	if wanted := r.info.TypeOf(t); !types.IsInterface(wanted) {
		r.interfaces.probes = append(r.interfaces.probes, probe{t, wanted})
	}
}

// compare notes a comparison of two values, and reports whether it is of interfaces, and so of types too.
func (r *rewriter) compare(at ast.Node, a, b types.Type) bool {
	if isAny(b) {
		a, b = b, a
	}
	switch {
	case isAny(a):
		r.interfaces.probes = append(r.interfaces.probes, probe{at, b})
	case !isPointer(a) && r.contains(a, isAny):
		r.interfaces.probes = append(r.interfaces.probes, probe{at, anyType})
	}
	return types.IsInterface(a) || types.IsInterface(b)
}

// checkInterfaces runs once the whole script has been seen.
func (r *rewriter) checkInterfaces() {
	held := slices.Concat(r.interfaces.held, decoded)
	standsFor := func(t types.Type) []types.Type {
		if r.contains(t, isAny) {
			return append(slices.Clip(held), t)
		}
		return []types.Type{t}
	}
	byShape := map[string][]types.Type{}
	for _, t := range held {
		byShape[r.shape(t, nil)] = append(byShape[r.shape(t, nil)], t)
	}
	for _, p := range r.interfaces.probes {
		candidates := []types.Type{p.wanted}
		if isAny(p.wanted) {
			candidates = held
		}
		for _, wanted := range candidates {
			alike := byShape[r.shape(wanted, nil)]
			if i := slices.IndexFunc(alike, func(t types.Type) bool { return !types.Identical(t, wanted) }); i >= 0 {
				r.refuse(p.at, fmt.Sprintf("telling %s from %s in an interface is not supported; use one of the two types for both",
					r.name(wanted), r.name(alike[i])))
			}
		}
	}
	slices.Sort(r.interfaces.verbs)
	for _, verb := range slices.Compact(r.interfaces.verbs) {
		for _, value := range r.interfaces.freeForms {
			r.interfaces.formats = append(r.interfaces.formats, format{value, verb})
		}
	}
	for _, f := range r.interfaces.formats {
		misnamed := r.declared
		if f.verb == "%+v" {
			misnamed = func(t types.Type) bool { return hasField(t, unexported) }
		}
		for _, t := range standsFor(r.info.TypeOf(f.value)) {
			if r.contains(t, misnamed) {
				r.refuse(f.value, fmt.Sprintf("printing %s with %s is not supported; use %%v", r.name(t), f.verb))
			}
		}
	}
}

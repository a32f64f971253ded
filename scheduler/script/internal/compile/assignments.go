package compile

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
)

// assignment keeps yaegi from computing a value straight into its destination.
// That stores one of several too early, as in a, b = f(b), f(a), and puts a
// literal or a received value in a new variable, unseen by closures and pointers.
func (r *rewriter) assignment(assign *ast.AssignStmt) {
	if assign.Tok == token.DEFINE {
		r.redeclarations(assign)
	}
	if len(assign.Lhs) != len(assign.Rhs) {
		r.refuseMapElements(assign.Lhs)
		return
	}
	for i, value := range assign.Rhs {
		destination := r.info.TypeOf(assign.Lhs[i])
		switch {
		case assign.Tok != token.ASSIGN && assign.Tok != token.DEFINE:
		case assign.Tok == token.ASSIGN && r.box(value, destination):
		case r.info.Types[value].IsNil(): // has no type there, for yaegi
			r.src.replace(value.Pos(), value.End(), "*new("+r.imports.spell(destination)+")")
		default:
			r.surround(value, "(", ")")
		}
		// yaegi would look at the map and its key only after the earlier values are stored.
		if element := r.mapElement(assign.Lhs[i]); element != nil && i > 0 {
			r.copy(element.X)
			r.copy(element.Index)
		}
	}
}

// declaration does for var what assignment does for :=.
func (r *rewriter) declaration(spec *ast.ValueSpec) {
	if len(spec.Names) != len(spec.Values) {
		return
	}
	for i, value := range spec.Values {
		if t := r.info.Types[value]; t.Value == nil && !t.IsNil() && !r.box(value, r.info.TypeOf(spec.Names[i])) {
			r.surround(value, "(", ")")
		}
	}
}

// copy has an operand read at once.
func (r *rewriter) copy(value ast.Expr) {
	if t := r.info.Types[value]; t.Value == nil && !t.IsNil() {
		r.surround(value, fmt.Sprintf("(func(v %s) %[1]s { return v })(", r.imports.spell(t.Type)), ")")
	}
}

// indexedElements copies those of a literal that go on from an index, as list[0].Name does.
// yaegi works out their types early, and finds none if the list came from a library.
func (r *rewriter) indexedElements(literal *ast.CompositeLit) {
	for _, element := range literal.Elts {
		if _, bare := element.(*ast.IndexExpr); !bare && r.followsIndex(element) {
			r.copy(element)
		}
	}
}

func (r *rewriter) followsIndex(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.IndexExpr:
		return r.info.Types[e.Index].IsValue()
	case *ast.CallExpr:
		return r.followsIndex(e.Fun)
	case *ast.ParenExpr:
		return r.followsIndex(e.X)
	case *ast.SelectorExpr:
		return r.followsIndex(e.X)
	case *ast.SliceExpr:
		return r.followsIndex(e.X)
	}
	return false
}

// mapElement returns e if it is m[k] for a map m.
func (r *rewriter) mapElement(e ast.Expr) *ast.IndexExpr {
	if element, ok := ast.Unparen(e).(*ast.IndexExpr); ok {
		if _, ok := r.info.TypeOf(element.X).Underlying().(*types.Map); ok {
			return element
		}
	}
	return nil
}

// refuseMapElements refuses m[k], err = f(), where yaegi would drop the value.
func (r *rewriter) refuseMapElements(destinations []ast.Expr) {
	for _, destination := range destinations {
		if r.mapElement(destination) != nil {
			r.refuse(destination, "one of several results cannot go straight into a map; assign it to a variable first")
		}
	}
}

// redeclarations assigns to the variables that a := statement reuses. yaegi
// would make new ones, unseen by closures and pointers that hold the old.
func (r *rewriter) redeclarations(define *ast.AssignStmt) {
	for i, left := range define.Lhs {
		id := left.(*ast.Ident)
		variable := r.info.Uses[id]
		if variable == nil {
			continue
		}
		temporary := fmt.Sprintf("%sNew%d", reserved, id.Pos())
		r.src.replace(id.Pos(), id.End(), temporary)
		r.src.after(define.End(), ";"+id.Name+"="+temporary)
		if len(define.Lhs) == len(define.Rhs) {
			r.surround(define.Rhs[i], "("+r.imports.spell(variable.Type())+")(", ")")
		}
	}
}

// commaOK moves v, ok := m[k] and <-c into a function. On a miss yaegi
// leaves v as the last pass through a loop set it.
func (r *rewriter) commaOK(value ast.Expr) {
	if pair, ok := r.info.TypeOf(value).(*types.Tuple); ok {
		const names = reserved + "Value, " + reserved + "OK"
		r.surround(value, "func() ("+r.imports.spell(pair.At(0).Type())+", bool) { "+names+" := ", "; return "+names+" }()")
	}
}

// assertion replaces v, ok := x.(T), for which yaegi takes any type that is assignable to T.
func (r *rewriter) assertion(e *ast.TypeAssertExpr) {
	if pair, ok := r.info.TypeOf(e).(*types.Tuple); ok {
		r.src.before(e.Pos(), fmt.Sprintf("func() (%[1]sValue %[2]s, %[1]sOK bool) { %[1]sOK = %[1]s.Assert(", reserved, r.imports.spell(pair.At(0).Type())))
		r.src.replace(e.X.End(), e.End(), ", &"+reserved+"Value); return }()")
	}
}

// box passes a value that is bound for an empty interface through a compiled
// function, and reports whether it did. yaegi loses -a there, and panics on !a.
func (r *rewriter) box(value ast.Expr, destination types.Type) bool {
	if !isAny(destination) {
		return false
	}
	r.surround(value, reserved+".Box(", ")")
	return true
}

package compile

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
)

// assignment keeps yaegi from storing one value of several before it has
// computed the rest, as in a, b = f(b), f(a).
func (r *rewriter) assignment(assign *ast.AssignStmt) {
	if assign.Tok == token.DEFINE {
		r.redeclarations(assign)
	}
	if len(assign.Lhs) != len(assign.Rhs) {
		r.refuseMapElements(assign.Lhs)
		return
	}
	for i, value := range assign.Rhs {
		if assign.Tok == token.ASSIGN && r.box(value, r.info.TypeOf(assign.Lhs[i])) {
			continue
		}
		switch {
		case len(assign.Rhs) == 1:
		case r.info.Types[value].IsNil(): // has no type there, for yaegi
			r.src.replace(value.Pos(), value.End(), "*new("+r.imports.spell(r.info.TypeOf(assign.Lhs[i]))+")")
		default:
			r.surround(value, "(", ")")
		}
	}
}

// refuseMapElements refuses m[k], err = f(), where yaegi would drop the value.
func (r *rewriter) refuseMapElements(destinations []ast.Expr) {
	for _, destination := range destinations {
		if element, ok := ast.Unparen(destination).(*ast.IndexExpr); ok {
			if _, ok := r.info.TypeOf(element.X).Underlying().(*types.Map); ok {
				r.refuse(element, "one of several results cannot go straight into a map; assign it to a variable first")
			}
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

// commaOK moves v, ok := m[k] and x.(T) into a function. On a miss yaegi
// leaves v as the last pass through a loop set it.
func (r *rewriter) commaOK(value ast.Expr) {
	if pair, ok := r.info.TypeOf(value).(*types.Tuple); ok {
		const names = reserved + "Value, " + reserved + "OK"
		r.surround(value, "func() ("+r.imports.spell(pair.At(0).Type())+", bool) { "+names+" := ", "; return "+names+" }()")
	}
}

// box passes a value that is bound for an empty interface through a compiled
// function, and reports whether it did. yaegi loses -a there, and panics on !a.
func (r *rewriter) box(value ast.Expr, destination types.Type) bool {
	if destination == nil {
		return false
	}
	if to, ok := destination.Underlying().(*types.Interface); !ok || !to.Empty() {
		return false
	}
	r.surround(value, reserved+".Box(", ")")
	return true
}

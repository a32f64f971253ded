package compile

import (
	"go/ast"
	"go/token"
	"go/types"
)

// assignment keeps yaegi from storing one value of several before it has
// computed the rest, as in a, b = f(b), f(a).
func (r *rewriter) assignment(assign *ast.AssignStmt) {
	if len(assign.Lhs) != len(assign.Rhs) {
		return
	}
	for i, value := range assign.Rhs {
		if assign.Tok == token.ASSIGN && r.box(value, r.info.TypeOf(assign.Lhs[i])) {
			continue
		}
		if len(assign.Rhs) > 1 && !r.info.Types[value].IsNil() {
			r.surround(value, "(", ")")
		}
	}
}

// box passes a value that is bound for an empty interface through a compiled
// function, and reports whether it did. yaegi loses -a there, and panics on !a.
func (r *rewriter) box(value ast.Expr, destination types.Type) bool {
	if destination == nil || r.info.Types[value].IsNil() {
		return false
	}
	if to, ok := destination.Underlying().(*types.Interface); !ok || !to.Empty() {
		return false
	}
	r.surround(value, reserved+".Box(", ")")
	return true
}

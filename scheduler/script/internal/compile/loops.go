package compile

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
)

// forLoop gives each pass its own copy of the loop's variables, as Go does.
func (r *rewriter) forLoop(loop *ast.ForStmt) {
	if loop.Cond != nil {
		r.markCondition(loop.Cond, "")
	}
	init, ok := loop.Init.(*ast.AssignStmt)
	if !ok || init.Tok != token.DEFINE {
		return
	}
	var copies string
	for _, name := range init.Lhs {
		variable := r.info.Defs[name.(*ast.Ident)]
		escapes, changed := r.usage(variable, loop.Body)
		if !escapes {
			continue
		}
		if changed != nil {
			r.refuse(changed, fmt.Sprintf("changing the loop variable %s in a loop that also captures it is not supported; declare it before the loop", variable.Name()))
		}
		copies += fmt.Sprintf("%[1]s := %[1]s;", variable.Name())
	}
	r.startBody(loop.Body, copies)
}

// usage reports whether a variable may outlive one pass through body, and
// where body assigns to it.
func (r *rewriter) usage(variable types.Object, body *ast.BlockStmt) (escapes bool, changed ast.Node) {
	is := func(e ast.Expr) bool {
		id, ok := ast.Unparen(e).(*ast.Ident)
		return ok && r.info.Uses[id] == variable
	}
	ast.PreorderStack(body, nil, func(node ast.Node, ancestors []ast.Node) bool {
		switch n := node.(type) {
		case *ast.Ident:
			escapes = escapes || is(n) && innermostFunction(ancestors) != nil
		case *ast.UnaryExpr:
			escapes = escapes || n.Op == token.AND && is(n.X)
		case *ast.IncDecStmt:
			if is(n.X) {
				changed = n
			}
		case *ast.AssignStmt:
			for _, left := range n.Lhs {
				if is(left) {
					changed = n
				}
			}
		}
		return true
	})
	return escapes, changed
}

func (r *rewriter) rangeLoop(loop *ast.RangeStmt) {
	switch over := r.info.TypeOf(loop.X).Underlying().(type) {
	case *types.Signature:
		r.refuse(loop.X, "range over a function is not supported; range over the map itself, or over slices.Collect(...)")
		return
	case *types.Basic:
		if over.Info()&types.IsInteger != 0 {
			r.countingLoop(loop)
			return
		}
	}
	// yaegi shares the variables among passes, and takes = for :=. So the loop
	// gets variables of its own, and each pass sets the script's from them.
	var copies string
	for i, variable := range []ast.Expr{loop.Key, loop.Value} {
		if own := fmt.Sprint(reserved, "Range", i); named(variable) {
			r.src.replace(variable.Pos(), variable.End(), own)
			copies += types.ExprString(variable) + loop.Tok.String() + own + ";"
		}
	}
	if copies != "" {
		r.src.replace(loop.TokPos, loop.Range, ":=")
	}
	r.startBody(loop.Body, copies)
}

func named(variable ast.Expr) bool { return variable != nil && types.ExprString(variable) != "_" }

// countingLoop turns "for i := range n" into a loop of three clauses.
func (r *rewriter) countingLoop(loop *ast.RangeStmt) {
	const counter, limit = reserved + "Count", reserved + "Limit"
	integer := r.imports.spell(r.info.TypeOf(loop.X))
	r.src.replace(loop.For, loop.X.Pos(), fmt.Sprintf("for %s, %s := %s(0), %[3]s(", counter, limit, integer))
	r.src.after(loop.X.End(), fmt.Sprintf("); %s < %s; %[1]s++", counter, limit))
	if named(loop.Key) {
		r.startBody(loop.Body, types.ExprString(loop.Key)+loop.Tok.String()+counter+";")
	}
}

// startBody puts statements at the start of a loop's body. The rest goes in a
// block of its own, where it may declare the same names again.
func (r *rewriter) startBody(body *ast.BlockStmt, statements string) {
	if statements != "" {
		r.surround(body, "{"+statements, "}")
	}
}

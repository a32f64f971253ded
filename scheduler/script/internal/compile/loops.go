package compile

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// forLoop gives each pass its own copy of the loop's variables, as Go does.
func (r *rewriter) forLoop(loop *ast.ForStmt) {
	if loop.Cond != nil {
		r.markCondition(loop.Cond, "", "")
	}
	init, ok := loop.Init.(*ast.AssignStmt)
	if !ok || init.Tok != token.DEFINE {
		return
	}
	// A pass works on copies, and the post statement first takes their values back.
	var copies, back string
	for _, name := range init.Lhs {
		variable := r.info.Defs[name.(*ast.Ident)]
		if r.captures(loop.Cond, variable) || r.captures(loop.Post, variable) {
			r.refuse(name, fmt.Sprintf("capturing %s in the loop's own clauses is not supported; do that in its body", variable.Name()))
		}
		if variable == nil || variable.Name() == "_" || !r.captures(loop.Body, variable) && !addressedInPlace(variable.Type()) {
			continue
		}
		if len(init.Lhs) != len(init.Rhs) {
			r.refuse(name, "a loop that captures one of several results is not supported; declare "+variable.Name()+" before the loop")
		}
		pass := fmt.Sprint(reserved, "Pass", name.Pos())
		r.src.before(init.TokPos, ","+pass)
		r.src.before(init.End(), ",new("+r.imports.spell(variable.Type())+")")
		copies += fmt.Sprintf("%[1]s := %[1]s; %s = &%[1]s;", variable.Name(), pass)
		back += variable.Name() + "= *" + pass + ";"
	}
	switch {
	case back == "":
	case loop.Post == nil:
		r.src.before(loop.Body.Pos(), "func() {"+back+"}()")
	default:
		r.surround(loop.Post, "func() {"+back, "}()")
	}
	r.startBody(loop.Body, copies)
}

// addressedInPlace reports whether a variable of this type may get a pointer to it with no &.
func addressedInPlace(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Struct, *types.Array:
		return true
	}
	return false
}

// captures reports whether a closure or a pointer in node holds the variable.
func (r *rewriter) captures(node ast.Node, variable types.Object) (found bool) {
	if node == nil || variable == nil {
		return false
	}
	is := func(e ast.Expr) bool {
		id, ok := ast.Unparen(e).(*ast.Ident)
		return ok && r.info.Uses[id] == variable
	}
	ast.PreorderStack(node, nil, func(node ast.Node, ancestors []ast.Node) bool {
		switch n := node.(type) {
		case *ast.Ident:
			found = found || is(n) && innermostFunction(ancestors) != nil
		case *ast.UnaryExpr:
			found = found || n.Op == token.AND && is(n.X)
		}
		return true
	})
	return found
}

func (r *rewriter) rangeLoop(loop *ast.RangeStmt) {
	switch over := r.info.TypeOf(loop.X).Underlying().(type) {
	case *types.Signature:
		r.refuse(loop.X, "range over a function is not supported; range over the map itself, or over slices.Collect(...)")
		return
	case *types.Pointer: // yaegi would overwrite another variable with the array
		r.surround(loop.X, "(", ")[:]")
	case *types.Basic:
		if over.Info()&types.IsInteger != 0 {
			r.countingLoop(loop)
		} else {
			r.stringLoop(loop)
		}
		return
	}
	// yaegi shares the variables among passes, and takes = for :=. So the loop
	// gets variables of its own, and each pass sets the script's from them.
	if !named(loop.Key) && !named(loop.Value) {
		return
	}
	own := []string{reserved + "Key", reserved + "Element"}
	if loop.Value == nil {
		own = own[:1]
	}
	r.src.replace(loop.Key.Pos(), loop.Range, strings.Join(own, ",")+":=")
	r.startBody(loop.Body, setFrom([]ast.Expr{loop.Key, loop.Value}, loop.Tok, own...))
}

// setFrom returns a statement that declares or assigns the variables that are named, or none.
func setFrom(variables []ast.Expr, operator token.Token, values ...string) string {
	var left, right []string
	for i, variable := range variables {
		if named(variable) {
			left, right = append(left, types.ExprString(variable)), append(right, values[i])
		}
	}
	if left == nil {
		return ""
	}
	return strings.Join(left, ",") + operator.String() + strings.Join(right, ",") + ";"
}

func named(variable ast.Expr) bool { return variable != nil && types.ExprString(variable) != "_" }

// countingLoop turns "for i := range n" into a loop of three clauses.
func (r *rewriter) countingLoop(loop *ast.RangeStmt) {
	const counter, limit = reserved + "Count", reserved + "Limit"
	integer := r.imports.spell(r.info.TypeOf(loop.X))
	r.src.replace(loop.For, loop.X.Pos(), fmt.Sprintf("for %s, %s := %s(0), %[3]s(", counter, limit, integer))
	r.src.after(loop.X.End(), fmt.Sprintf("); %s < %s; %[1]s++", counter, limit))
	r.startBody(loop.Body, setFrom([]ast.Expr{loop.Key}, loop.Tok, counter))
}

// stringLoop ranges over a string's characters. yaegi miscounts their offsets.
func (r *rewriter) stringLoop(loop *ast.RangeStmt) {
	const own = reserved + "Character"
	r.src.replace(loop.For, loop.X.Pos(), "for _, "+own+" := range "+reserved+".Runes(string(")
	r.src.after(loop.X.End(), "))")
	r.startBody(loop.Body, setFrom([]ast.Expr{loop.Key, loop.Value}, loop.Tok, own+".Index", own+".Rune"))
}

// startBody puts statements at the start of a loop's body. The rest goes in a
// block of its own, where it may declare the same names again.
func (r *rewriter) startBody(body *ast.BlockStmt, statements string) {
	if statements != "" {
		r.surround(body, "{"+statements, "}")
	}
}

package compile

import (
	"go/ast"
	"slices"
	"strings"
)

// communication mends a case of a select, or refuses one whose operand yaegi would not compute.
func (r *rewriter) communication(clause *ast.CommClause) {
	switch c := clause.Comm.(type) {
	case *ast.SendStmt:
		if !r.oneStep(c.Value) {
			r.refuse(c.Value, "computing the value that a select sends is not supported; assign it to a variable first")
		}
	case *ast.AssignStmt:
		if channel := ast.Unparen(c.Rhs[0]).(*ast.UnaryExpr).X; len(c.Lhs) == 2 && !r.plain(channel) {
			r.refuse(channel, "computing the channel of a case with two results is not supported; assign it to a variable first")
		}
		// yaegi takes = for :=, and shares the variables among the passes of a loop.
		own := []string{reserved + "Received", reserved + "Open"}[:len(c.Lhs)]
		r.src.replace(c.Pos(), c.Rhs[0].Pos(), strings.Join(own, ",")+":=")
		r.src.after(clause.Colon+1, r.mark(clause)+setFrom(c.Lhs, c.Tok, own...))
	}
}

// plain reports whether e is a name or a constant.
func (r *rewriter) plain(e ast.Expr) bool {
	_, isName := e.(*ast.Ident)
	return isName || r.info.Types[e].Value != nil
}

// oneStep reports whether e is plain, or is a field or a literal of plain parts.
func (r *rewriter) oneStep(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.SelectorExpr:
		return r.plain(e.X)
	case *ast.CompositeLit:
		return !slices.ContainsFunc(e.Elts, func(part ast.Expr) bool { return !r.plain(part) })
	}
	return r.plain(e)
}

// communicates reports whether node is what a case of a select waits for.
func communicates(node ast.Node, ancestors []ast.Node) bool {
	clause, ok := ancestors[len(ancestors)-1].(*ast.CommClause)
	return ok && clause.Comm == node
}

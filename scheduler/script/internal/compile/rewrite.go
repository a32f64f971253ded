package compile

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"strings"
)

// A rewriter walks a checked script, and edits or refuses what yaegi would
// get wrong.
type rewriter struct {
	src     *source
	info    *types.Info
	imports *importer
	refusal *Error
}

func (r *rewriter) visit(node ast.Node, ancestors []ast.Node) bool {
	switch n := node.(type) {
	case *ast.BlockStmt:
		r.markStatements(n.List)
	case *ast.CaseClause:
		r.markStatements(n.Body)
	case *ast.CommClause:
		r.markStatements(n.Body)
	case *ast.IfStmt:
		if elseIf, ok := n.Else.(*ast.IfStmt); ok {
			r.surround(elseIf, "{"+r.mark(elseIf), "}")
		}
	case *ast.ForStmt:
		r.forLoop(n)
	case *ast.RangeStmt:
		r.rangeLoop(n)
	case *ast.SwitchStmt:
		r.valueSwitch(n, ancestors[len(ancestors)-1])
	case *ast.TypeSwitchStmt:
		r.typeSwitch(n, ancestors[len(ancestors)-1])
	case *ast.AssignStmt:
		r.assignment(n)
	case *ast.IndexExpr, *ast.TypeAssertExpr:
		r.commaOK(n.(ast.Expr))
	case *ast.DeferStmt:
		r.pin(n.Call, true)
	case *ast.GoStmt:
		r.pin(n.Call, false)
	case *ast.FuncLit:
		r.function(n, ancestors)
	case *ast.ReturnStmt:
		r.returnStatement(n, ancestors)
	case *ast.CallExpr:
		r.builtin(n, ancestors)
	case *ast.SelectorExpr:
		r.instantiate(n, ancestors[len(ancestors)-1])
	case *ast.BinaryExpr:
		r.division(n)
		r.nilComparison(n)
	case *ast.InterfaceType:
		if n.Methods.NumFields() > 0 {
			r.refuse(n, "declaring an interface with methods is not supported; use the concrete type")
		}
	case *ast.TypeSpec:
		if n.TypeParams != nil {
			r.refuse(n, "a generic type is not supported; declare it for the one type that you need")
		}
	}
	return true
}

func (r *rewriter) refuse(node ast.Node, message string) {
	r.refusal = cmp.Or(r.refusal, r.src.errorAt(r.src.offset(node.Pos()), message))
}

func (r *rewriter) surround(node ast.Node, before, after string) {
	r.src.before(node.Pos(), before)
	r.src.after(node.End(), after)
}

// mark returns a statement that moves the cursor to node.
func (r *rewriter) mark(node ast.Node) string {
	return fmt.Sprintf("%s.At(%d);", reserved, r.src.line(node.Pos()))
}

// markCondition makes prefix and an expression a condition that moves the cursor.
func (r *rewriter) markCondition(condition ast.Expr, prefix string) {
	prefix = strings.TrimSuffix(r.mark(condition), ";") + "&&" + prefix
	if r.info.Types[condition].IsNil() { // yaegi does not know (nil)
		r.src.replace(condition.Pos(), condition.End(), prefix+"nil")
		return
	}
	r.surround(condition, prefix+"(", ")")
}

func (r *rewriter) markStatements(list []ast.Stmt) {
	for _, statement := range list {
		switch statement.(type) {
		case *ast.CaseClause, *ast.CommClause:
		default:
			r.src.before(statement.Pos(), r.mark(statement))
		}
	}
}

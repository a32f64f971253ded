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

	interfaces interfaces
}

func (r *rewriter) visit(node ast.Node, ancestors []ast.Node) bool {
	r.watchInterfaces(node, ancestors)
	switch n := node.(type) {
	case *ast.FuncDecl:
		r.prepareDeferrals(n.Body)
	case *ast.BlockStmt:
		r.markStatements(n.List)
	case *ast.CaseClause:
		r.markStatements(n.Body)
	case *ast.CommClause:
		r.communication(n)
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
		if guarded, ok := ancestors[len(ancestors)-1].(*ast.TypeSwitchStmt); !communicates(n, ancestors) && (!ok || guarded.Assign != n) {
			r.assignment(n)
		}
	case *ast.ValueSpec:
		r.declaration(n)
	case *ast.IndexExpr, *ast.UnaryExpr:
		if !communicates(ancestors[len(ancestors)-1], ancestors[:len(ancestors)-1]) {
			r.commaOK(n.(ast.Expr))
		}
	case *ast.TypeAssertExpr:
		r.assertion(n)
	case *ast.DeferStmt:
		r.divert(n, n.Call, deferralsOf(innermostBody(ancestors))+".Add")
	case *ast.GoStmt:
		r.divert(n, n.Call, reserved+".Go")
	case *ast.FuncLit:
		r.function(n)
	case *ast.ReturnStmt:
		r.returnStatement(n, ancestors)
	case *ast.CallExpr:
		r.builtin(n, ancestors)
		r.emptyVariadic(n)
	case *ast.SelectorExpr:
		r.instantiate(n, ancestors[len(ancestors)-1])
		r.methodValue(n, ancestors)
		r.fieldThroughPointer(n)
	case *ast.CompositeLit:
		r.indexedElements(n)
	case *ast.StarExpr:
		r.dereference(n, ancestors)
	case *ast.BinaryExpr:
		r.division(n)
		r.shift(n)
		r.logical(n)
		r.equality(n)
	case *ast.InterfaceType:
		if n.Methods.NumFields() > 0 {
			r.refuse(n, "declaring an interface with methods is not supported; use the concrete type")
		}
	case *ast.TypeSpec:
		if n.TypeParams != nil {
			r.refuse(n, "a generic type is not supported; declare it for the one type that you need")
		}
		if _, named := types.Unalias(r.info.TypeOf(n.Type)).(*types.Named); named && !n.Assign.IsValid() && !r.declared(r.info.TypeOf(n.Type)) {
			r.refuse(n, "a new type made of a library's is not supported; write "+n.Name.Name+" = "+types.ExprString(n.Type))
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

// markCondition makes an expression, between before and after, a condition that
// moves the cursor. It goes through a call, as yaegi misreads (flag) after &&.
func (r *rewriter) markCondition(condition ast.Expr, before, after string) {
	r.surround(condition, strings.TrimSuffix(r.mark(condition), ";")+"&&"+reserved+".Holds(bool("+before, after+"))")
}

func (r *rewriter) markStatements(list []ast.Stmt) {
	for _, statement := range list {
		switch statement.(type) {
		case *ast.CaseClause, *ast.CommClause:
		case *ast.EmptyStmt: // with which yaegi loses a clause's other statements
			r.src.replace(statement.Pos(), statement.End(), "")
		default:
			r.src.before(statement.Pos(), r.mark(statement))
		}
	}
}

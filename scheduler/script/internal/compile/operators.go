package compile

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strconv"
)

// division works out a quotient of constants. Where a float is wanted, yaegi
// makes 1/2 a half.
func (r *rewriter) division(e *ast.BinaryExpr) {
	result := r.info.Types[e]
	if e.Op != token.QUO || result.Value == nil {
		return
	}
	for node := range ast.Preorder(e) {
		if id, ok := node.(*ast.Ident); ok && id.Name == "iota" {
			return // later constants repeat the expression, with other values
		}
	}
	if r.info.Types[e.X].Value.Kind() == constant.Int && r.info.Types[e.Y].Value.Kind() == constant.Int {
		r.src.replace(e.Pos(), e.End(), r.constant(result))
	}
}

// shift states the types of both operands. yaegi would give them the same one.
func (r *rewriter) shift(e *ast.BinaryExpr) {
	if (e.Op == token.SHL || e.Op == token.SHR) && r.info.Types[e].Value == nil {
		for _, operand := range []ast.Expr{e.X, e.Y} {
			r.surround(operand, r.imports.spell(r.info.TypeOf(operand))+"(", ")")
		}
	}
}

// logical keeps a literal from coming first in && or ||, where yaegi would take it for the condition.
func (r *rewriter) logical(e *ast.BinaryExpr) {
	if e.Op != token.LAND && e.Op != token.LOR {
		return
	}
	for node := range ast.Preorder(e.X) {
		if _, ok := node.(*ast.CompositeLit); ok {
			r.markCondition(e.X, "", "")
			return
		}
	}
}

// equality leaves interfaces to compiled code, and turns nil != x around, where
// yaegi would compare the nil with nil.
func (r *rewriter) equality(e *ast.BinaryExpr) {
	x, y := r.info.Types[e.X], r.info.Types[e.Y]
	switch {
	case e.Op != token.EQL && e.Op != token.NEQ:
	case x.IsNil() && isAny(y.Type), y.IsNil() && isAny(x.Type):
		r.compareCompiled(e)
	case y.IsNil():
	case x.IsNil():
		r.src.replace(e.Pos(), e.Y.Pos(), "")
		r.src.after(e.End(), e.Op.String()+"nil")
	case r.compare(e, x.Type, y.Type):
		r.compareCompiled(e)
	}
}

func (r *rewriter) compareCompiled(e *ast.BinaryExpr) {
	if e.Op == token.NEQ {
		r.src.before(e.Pos(), "!")
	}
	r.surround(e, reserved+".Equal(", ")")
	r.src.replace(e.OpPos, e.Y.Pos(), ",")
}

// dereference reads *p through a call where it is an operand in a literal, as yaegi takes it for a type there.
func (r *rewriter) dereference(e *ast.StarExpr, ancestors []ast.Node) {
	operand := false
	for _, node := range slices.Backward(ancestors) {
		switch n := node.(type) {
		case *ast.ParenExpr, *ast.KeyValueExpr:
			continue
		case *ast.BinaryExpr:
			operand = true
			continue
		case *ast.UnaryExpr:
			if operand = operand || n.Op != token.AND; operand {
				continue
			}
		case *ast.CompositeLit:
			if operand {
				r.copy(e)
			}
		}
		return
	}
}

// constant spells the value of a constant expression.
func (r *rewriter) constant(c types.TypeAndValue) string {
	text := c.Value.ExactString()
	if c.Value.Kind() == constant.Float {
		f, _ := constant.Float64Val(c.Value)
		text = strconv.FormatFloat(f, 'e', -1, 64)
	}
	if basic, ok := c.Type.(*types.Basic); ok && basic.Info()&types.IsUntyped != 0 {
		return "(" + text + ")"
	}
	return r.imports.spell(c.Type) + "(" + text + ")"
}

package compile

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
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

// nilComparison turns nil != x around. yaegi would compare the nil with nil.
func (r *rewriter) nilComparison(e *ast.BinaryExpr) {
	if r.info.Types[e.X].IsNil() {
		r.src.replace(e.Pos(), e.Y.Pos(), "")
		r.src.after(e.End(), e.Op.String()+"nil")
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

package compile

import (
	"go/ast"
	"go/token"
	"go/types"
)

// A flow is a value on its way to a place that may have another type.
type flow struct {
	value    ast.Expr
	from, to types.Type
}

// flows returns the values that node assigns, passes, returns, sends or looks up.
func (r *rewriter) flows(node ast.Node, ancestors []ast.Node) []flow {
	switch n := node.(type) {
	case *ast.AssignStmt:
		return r.pair(n.Rhs, func(i int) types.Type { return r.info.TypeOf(n.Lhs[i]) })
	case *ast.ValueSpec:
		return r.pair(n.Values, func(i int) types.Type { return r.info.TypeOf(n.Names[i]) })
	case *ast.ReturnStmt:
		if literal := innermostFunction(ancestors); literal != nil {
			return r.pair(n.Results, func(i int) types.Type { return r.info.TypeOf(literal).(*types.Signature).Results().At(i).Type() })
		}
	case *ast.SendStmt:
		return r.into(n.Value, r.info.TypeOf(n.Chan).Underlying().(*types.Chan).Elem())
	case *ast.IndexExpr:
		if m, ok := r.info.TypeOf(n.X).Underlying().(*types.Map); ok {
			return r.into(n.Index, m.Key())
		}
	case *ast.CallExpr:
		return r.pair(n.Args, func(i int) types.Type { return r.parameter(n, i) })
	case *ast.CompositeLit:
		return r.elements(n)
	}
	return nil
}

func (r *rewriter) into(value ast.Expr, to types.Type) []flow {
	return []flow{{value, r.info.TypeOf(value), to}}
}

// pair gives each value its place. One expression may hold several values.
func (r *rewriter) pair(values []ast.Expr, place func(i int) types.Type) (flows []flow) {
	for i, value := range values {
		several, ok := r.info.TypeOf(value).(*types.Tuple)
		if !ok {
			flows = append(flows, r.into(value, place(i))...)
		}
		for j := range several.Len() {
			flows = append(flows, flow{value, several.At(j).Type(), place(j)})
		}
	}
	return flows
}

// parameter returns the type that a call gives its argument i, or nil if it is a constant builtin.
func (r *rewriter) parameter(call *ast.CallExpr, i int) types.Type {
	function := r.info.Types[call.Fun]
	signature, ok := function.Type.Underlying().(*types.Signature)
	switch {
	case function.IsType():
		return function.Type
	case !ok:
		return nil
	}
	last := signature.Params().Len() - 1
	t := signature.Params().At(min(i, last)).Type()
	if list, ok := t.(*types.Slice); ok && signature.Variadic() && i >= last && call.Ellipsis == token.NoPos {
		return list.Elem()
	}
	return t
}

func (r *rewriter) elements(literal *ast.CompositeLit) (flows []flow) {
	t := r.info.TypeOf(literal).Underlying()
	if pointer, ok := t.(*types.Pointer); ok { // as in []*T{{...}}
		t = pointer.Elem().Underlying()
	}
	for i, value := range literal.Elts {
		var key ast.Expr
		if pair, ok := value.(*ast.KeyValueExpr); ok {
			key, value = pair.Key, pair.Value
		}
		switch t := t.(type) {
		case *types.Map:
			flows = append(append(flows, r.into(key, t.Key())...), r.into(value, t.Elem())...)
		case *types.Struct:
			field := t.Field(i).Type()
			if key != nil {
				field = r.info.TypeOf(key)
			}
			flows = append(flows, r.into(value, field)...)
		case container:
			flows = append(flows, r.into(value, t.Elem())...)
		}
	}
	return flows
}

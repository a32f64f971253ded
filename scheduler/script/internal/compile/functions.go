package compile

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// A function literal notes its caller's line and puts it back on return, so
// that a fault later in the calling statement is not blamed on the callee.
const (
	noteCaller    = reserved + "Caller := " + reserved + ".Line();"
	restoreCaller = reserved + ".At(" + reserved + "Caller);"
)

func (r *rewriter) function(literal *ast.FuncLit, ancestors []ast.Node) {
	// A yaegi closure locks the frame that made it, and so deadlocks if that
	// frame's deferred calls use it. So each is made in a frame of its own.
	if !deferredInPlace(append(slices.Clip(ancestors), literal)) {
		r.surround(literal, "(func() "+r.imports.spell(r.info.TypeOf(literal))+" { return ", " }())")
	}
	r.src.after(literal.Body.Lbrace+1, noteCaller)
	if literal.Type.Results.NumFields() == 0 {
		r.src.replace(literal.Body.Rbrace, literal.Body.End(), ";"+restoreCaller+"}")
	}
}

// deferredInPlace reports whether path ends at the literal of defer func() {...}().
func deferredInPlace(path []ast.Node) bool {
	last := len(path) - 1
	statement, ok := path[last-2].(*ast.DeferStmt)
	return ok && statement.Call.Fun == path[last]
}

// pin copies the function and arguments of a go or defer statement, which
// yaegi would read only when the call runs.
func (r *rewriter) pin(call *ast.CallExpr, deferred bool) {
	if call.Ellipsis.IsValid() { // yaegi would ignore it
		r.refuse(call, "a call with ... is not supported right after go or defer; put it inside func() {...}()")
	}
	values := call.Args
	_, inPlace := call.Fun.(*ast.FuncLit)
	if function := r.info.Types[call.Fun]; function.Addressable() || inPlace && !deferred {
		values = append([]ast.Expr{call.Fun}, values...)
	}
	for _, value := range values {
		t := r.info.Types[value]
		if _, several := t.Type.(*types.Tuple); !several && t.Value == nil && !t.IsNil() {
			r.surround(value, fmt.Sprintf("(*func() *%[1]s { var %[2]sCopy %[1]s = ", r.imports.spell(t.Type), reserved), "; return &"+reserved+"Copy }())")
		}
	}
}

func innermostFunction(ancestors []ast.Node) *ast.FuncLit {
	for _, node := range slices.Backward(ancestors) {
		if literal, ok := node.(*ast.FuncLit); ok {
			return literal
		}
	}
	return nil
}

// returnStatement moves results through variables of their own. yaegi computes
// them straight into the result slots, which goes wrong when a slot is an
// interface, or is read by a later result.
func (r *rewriter) returnStatement(ret *ast.ReturnStmt, ancestors []ast.Node) {
	literal := innermostFunction(ancestors)
	switch {
	case literal == nil && len(ret.Results) == 0:
		r.src.after(ret.End(), " nil")
		return
	case literal == nil:
		r.box(ret.Results[0], types.Universe.Lookup("any").Type())
		return
	case len(ret.Results) == 0:
		r.surround(ret, "{"+restoreCaller, "}")
		return
	}
	results := r.info.TypeOf(literal).(*types.Signature).Results()
	var declarations string
	names := make([]string, results.Len())
	for i := range names {
		names[i] = fmt.Sprintf("%sResult%d", reserved, i)
		declarations += fmt.Sprintf("var %s %s;", names[i], r.imports.spell(results.At(i).Type()))
	}
	all := strings.Join(names, ",")
	r.src.after(ret.End(), ";"+restoreCaller+"return "+all+"}")
	if len(ret.Results) < len(names) { // one call gives them all
		r.src.replace(ret.Pos(), ret.Results[0].Pos(), "{"+declarations+all+"=")
		return
	}
	from, lead := ret.Pos(), "{"+declarations
	for i, result := range ret.Results {
		r.src.replace(from, result.Pos(), lead+names[i]+"=")
		r.box(result, results.At(i).Type())
		from, lead = result.End(), ";"
	}
}

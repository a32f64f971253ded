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

func (r *rewriter) function(literal *ast.FuncLit) {
	// A yaegi closure locks the frame that made it, and so deadlocks if that
	// frame's deferred calls use it. So each is made in a frame of its own.
	r.surround(literal, "(func() "+r.imports.spell(r.info.TypeOf(literal))+" { return ", " }())")
	r.prepareDeferrals(literal.Body)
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

// deferralsOf names the variable that holds a function's deferred calls.
func deferralsOf(body *ast.BlockStmt) string { return fmt.Sprint(reserved, "Deferrals", body.Pos()) }

// prepareDeferrals declares that variable, if the function needs it.
func (r *rewriter) prepareDeferrals(body *ast.BlockStmt) {
	defers := false
	ast.Inspect(body, func(node ast.Node) bool {
		_, isDefer := node.(*ast.DeferStmt)
		_, nested := node.(*ast.FuncLit)
		defers = defers || isDefer
		return !nested
	})
	if defers {
		r.src.after(body.Lbrace+1, fmt.Sprintf("%s := %s.Defer(); defer func() { %[1]s.Run(recover()) }();", deferralsOf(body), reserved))
	}
}

// divert turns "defer f(x)" or "go f(x)" into "through(f).(F)(x)", an ordinary
// call, whose arguments yaegi reads at once.
func (r *rewriter) divert(statement ast.Stmt, call *ast.CallExpr, through string) {
	signature := r.info.TypeOf(call.Fun).Underlying().(*types.Signature)
	spelled := r.imports.spell(types.NewSignatureType(nil, nil, nil, signature.Params(), signature.Results(), signature.Variadic()))
	r.src.replace(statement.Pos(), call.Pos(), through+"(")
	r.src.after(call.Fun.End(), ").("+spelled+")")
	if r.info.Types[call.Fun].IsBuiltin() { // which is no value
		var names, parameters []string
		for i := range signature.Params().Len() {
			names = append(names, fmt.Sprint(reserved, "Argument", i))
			parameters = append(parameters, names[i]+" "+r.imports.spell(signature.Params().At(i).Type()))
		}
		r.surround(call.Fun, "func() "+spelled+" { return func("+strings.Join(parameters, ",")+") { ", "("+strings.Join(names, ",")+") } }()")
		if signature.Results().Len() > 0 {
			r.refuse(call, "this call is not supported right after go or defer; put it inside func() {...}()")
		}
	}
}

// emptyVariadic passes nil for variadic arguments that are left out. yaegi would pass an empty slice.
func (r *rewriter) emptyVariadic(call *ast.CallExpr) {
	function := r.info.Types[call.Fun]
	signature, ok := function.Type.Underlying().(*types.Signature)
	if !ok || !function.IsValue() || !signature.Variadic() || len(r.flows(call, nil)) >= signature.Params().Len() || r.libraryOf(call) != "" {
		return
	}
	list := "(" + r.imports.spell(signature.Params().At(signature.Params().Len()-1).Type()) + ")(nil)..."
	if len(call.Args) == 0 {
		r.src.after(call.Lparen+1, list)
	} else if len(call.Args) == signature.Params().Len()-1 {
		r.src.after(call.Args[len(call.Args)-1].End(), ","+list)
	}
}

// innermostBody returns the body of the innermost function, the script's own included.
func innermostBody(ancestors []ast.Node) *ast.BlockStmt {
	if literal := innermostFunction(ancestors); literal != nil {
		return literal.Body
	}
	return ancestors[1].(*ast.FuncDecl).Body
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
		r.box(ret.Results[0], anyType)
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

// methodValue copies the receiver of a method that is called later. yaegi would read its variable then.
func (r *rewriter) methodValue(e *ast.SelectorExpr, ancestors []ast.Node) {
	method, ok := r.info.Uses[e.Sel].(*types.Func)
	if !ok || method.Signature().Recv() == nil || !r.info.Types[e.X].Addressable() {
		return
	}
	if call, ok := ancestors[len(ancestors)-1].(*ast.CallExpr); ok && call.Fun == e {
		switch ancestors[len(ancestors)-2].(type) {
		case *ast.DeferStmt, *ast.GoStmt:
		default:
			return
		}
	}
	switch wants, has := isPointer(method.Signature().Recv().Type()), isPointer(r.info.TypeOf(e.X)); {
	case wants == has:
		r.copy(e.X)
	case has:
		r.refuse(e, "keeping this method of a pointer for later is not supported; call it inside func() {...}")
	}
}

package compile

import (
	"go/ast"
	"go/token"
)

// Every switch becomes one with no tag and one condition for each clause, the
// only form that yaegi evaluates in full.
const tag = reserved + "Tag"

func (r *rewriter) valueSwitch(s *ast.SwitchStmt, parent ast.Node) {
	if s.Tag != nil {
		r.hoistTag(s, parent, s.Init, s.Tag, s.Body)
	}
	r.conditions(s.Body, func(value ast.Expr) {
		switch {
		case s.Tag == nil:
			r.markCondition(value, "", "")
		case r.info.Types[value].IsNil(): // yaegi does not know (nil)
			r.src.replace(value.Pos(), value.End(), tag+"==nil")
		case r.compare(value, r.info.TypeOf(s.Tag), r.info.TypeOf(value)):
			r.markCondition(value, reserved+".Equal("+tag+",", ")")
		default:
			r.markCondition(value, tag+"==(", ")")
		}
	})
}

func (r *rewriter) typeSwitch(s *ast.TypeSwitchStmt, parent ast.Node) {
	var name string
	var guard ast.Expr
	switch assign := s.Assign.(type) {
	case *ast.ExprStmt:
		guard = assign.X
	case *ast.AssignStmt:
		name, guard = assign.Lhs[0].(*ast.Ident).Name, assign.Rhs[0]
	}
	r.hoistTag(s, parent, s.Init, ast.Unparen(guard).(*ast.TypeAssertExpr).X, s.Body)
	r.conditions(s.Body, func(t ast.Expr) {
		if r.info.Types[t].IsNil() {
			r.src.before(t.Pos(), tag+"==")
		} else {
			r.ask(t)
			r.surround(t, reserved+".Is("+tag+", new(", "))")
		}
	})
	if name == "" {
		return
	}
	for _, statement := range s.Body.List {
		clause, value := statement.(*ast.CaseClause), tag
		if len(clause.List) == 1 && !r.info.Types[clause.List[0]].IsNil() {
			value += ".(" + r.imports.spell(r.info.TypeOf(clause.List[0])) + ")"
		}
		r.src.after(clause.Colon+1, name+":="+value+";")
	}
}

// hoistTag turns "label: switch init; value {" into
// "{ init; tag := value; label: switch {".
func (r *rewriter) hoistTag(s, parent ast.Node, init ast.Stmt, value ast.Expr, body *ast.BlockStmt) {
	from, label := s.Pos(), ""
	if labeled, ok := parent.(*ast.LabeledStmt); ok {
		from, label = labeled.Pos(), labeled.Label.Name+":"
	}
	lead := "{"
	if init != nil {
		r.src.replace(from, init.Pos(), lead)
		from, lead = init.End(), ";"
	}
	r.src.replace(from, value.Pos(), lead+tag+":=(")
	r.src.replace(value.End(), body.Lbrace, ");"+label+"switch ")
	r.src.after(s.End(), "}")
}

// conditions joins the cases of each clause with ||, after edit has made each
// a condition.
func (r *rewriter) conditions(body *ast.BlockStmt, edit func(ast.Expr)) {
	for i, statement := range body.List {
		clause := statement.(*ast.CaseClause)
		if clause.List == nil && i < len(body.List)-1 { // yaegi would swap it with the last
			r.refuse(clause, "a default before other cases is not supported; move it to the end")
		}
		end := token.NoPos
		for _, value := range clause.List {
			if end.IsValid() {
				r.src.replace(end, value.Pos(), "||")
			}
			edit(value)
			end = value.End()
		}
	}
}

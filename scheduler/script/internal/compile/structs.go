package compile

import (
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

const hiddenTag = "`json:\"-\"`"

// hideUnexportedFields keeps them out of JSON: yaegi exports each under another
// name. It comes before the type check, so that spelled types have the tags too.
func (r *rewriter) hideUnexportedFields(file *ast.File) {
	for node := range ast.Preorder(file) {
		s, ok := node.(*ast.StructType)
		if !ok {
			continue
		}
		for _, field := range s.Fields.List {
			if slices.ContainsFunc(field.Names, func(name *ast.Ident) bool { return !name.IsExported() }) {
				r.hide(field)
			}
		}
	}
}

func (r *rewriter) hide(field *ast.Field) {
	if slices.ContainsFunc(field.Names, (*ast.Ident).IsExported) {
		r.refuse(field, "declaring exported and unexported fields together is not supported; give each a line of its own")
	}
	if field.Tag == nil {
		r.src.after(field.End(), hiddenTag)
	} else {
		if tag, _ := strconv.Unquote(field.Tag.Value); jsonName(tag) != "" && jsonName(tag) != "-" {
			r.refuse(field, "JSON leaves out an unexported field, whatever its tag; begin the field's name with a capital")
		}
		r.src.replace(field.Tag.Pos(), field.Tag.End(), hiddenTag)
	}
	field.Tag = &ast.BasicLit{ValuePos: field.Type.End(), Kind: token.STRING, Value: hiddenTag}
}

func jsonName(tag string) string {
	name, _, _ := strings.Cut(reflect.StructTag(tag).Get("json"), ",")
	return name
}

// checkFields refuses a struct that would go wrong in an interface. library is
// the package that gets the value, or "" if any might.
func (r *rewriter) checkFields(value ast.Expr, t types.Type, library string) {
	has := func(fault func(*types.Struct, int) bool) bool {
		return r.contains(t, func(part types.Type) bool { return hasField(part, fault) })
	}
	switch {
	case library == "sort": // which looks at no field
	case has(embedsMethods), library != "fmt" && has(embedsUnflattened):
		r.refuse(value, "passing on "+r.name(t)+", which has an embedded field, is not supported; give the field a name, or write out its fields")
	case library == "fmt" && has(hidesFormatting):
		r.refuse(value, "printing "+r.name(t)+", whose unexported field has a format of its own, is not supported; begin the field's name with a capital")
	case library == "state" && has(unexported):
		r.refuse(value, "state would lose the unexported fields of "+r.name(t)+"; begin their names with a capital")
	}
}

func hasField(t types.Type, matches func(*types.Struct, int) bool) bool {
	s, ok := t.(*types.Struct)
	for i := 0; ok && i < s.NumFields(); i++ {
		if matches(s, i) {
			return true
		}
	}
	return false
}

func unexported(s *types.Struct, i int) bool { return !s.Field(i).Exported() }

// embedsMethods matches a field whose methods Go would give to the struct.
func embedsMethods(s *types.Struct, i int) bool {
	t := s.Field(i).Type()
	return s.Field(i).Embedded() && hasAnyMethod(t, "MarshalJSON", "UnmarshalJSON", "MarshalText", "String", "Error")
}

// embedsUnflattened matches an embedded field that JSON would show under its
// own name. yaegi marks a field as embedded only if it is the only one.
func embedsUnflattened(s *types.Struct, i int) bool {
	t := s.Field(i).Type()
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if _, isStruct := t.Underlying().(*types.Struct); isStruct {
		return s.Field(i).Embedded() && s.NumFields() > 1 && jsonName(s.Tag(i)) == ""
	}
	return s.Field(i).Embedded() && unexported(s, i)
}

// hidesFormatting matches a field whose method fmt would call under yaegi alone.
func hidesFormatting(s *types.Struct, i int) bool {
	return unexported(s, i) && hasAnyMethod(s.Field(i).Type(), "String", "Error")
}

func hasAnyMethod(t types.Type, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		found, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
		_, isMethod := found.(*types.Func)
		return isMethod
	})
}

// fieldThroughPointer writes (*p).X as (p).X. In a literal, yaegi takes *p for a type.
func (r *rewriter) fieldThroughPointer(e *ast.SelectorExpr) {
	_, isField := r.info.Uses[e.Sel].(*types.Var)
	if star, ok := ast.Unparen(e.X).(*ast.StarExpr); ok && isField && !isPointer(r.info.TypeOf(star)) {
		r.src.replace(star.Star, star.Star+1, "")
	}
}

package compile

import (
	"fmt"
	"go/types"
	"slices"
)

// A container is a pointer, slice, array, map or channel.
type container interface{ Elem() types.Type }

func isPointer(t types.Type) bool {
	_, ok := t.Underlying().(*types.Pointer)
	return ok
}

// declared reports whether the script gave t its name.
func (r *rewriter) declared(t types.Type) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Pkg() == r.imports.script
}

// name writes a type for a message.
func (r *rewriter) name(t types.Type) string {
	return types.TypeString(t, types.RelativeTo(r.imports.script))
}

// parts returns the types that t is made of. A library's type has none.
func (r *rewriter) parts(t types.Type) (parts []types.Type) {
	if r.declared(t) {
		return []types.Type{t.Underlying()}
	}
	switch t := types.Unalias(t).(type) {
	case *types.Map:
		return []types.Type{t.Key(), t.Elem()}
	case container:
		return []types.Type{t.Elem()}
	case *types.Signature:
		return []types.Type{t.Params(), t.Results()}
	case *types.Tuple:
		for v := range t.Variables() {
			parts = append(parts, v.Type())
		}
	case *types.Struct:
		for field := range t.Fields() {
			parts = append(parts, field.Type())
		}
	}
	return parts
}

// contains reports whether t or any part of it, however deep, matches.
func (r *rewriter) contains(t types.Type, matches func(types.Type) bool) bool {
	all := []types.Type{t}
	for i := 0; i < len(all); i++ {
		for _, part := range r.parts(all[i]) {
			if !slices.Contains(all, part) {
				all = append(all, part)
			}
		}
	}
	return slices.ContainsFunc(all, matches)
}

// shape describes t without the names that the script declares, as yaegi sees it.
func (r *rewriter) shape(t types.Type, enclosing []types.Type) string {
	if slices.Contains(enclosing, t) {
		return "itself"
	}
	enclosing = append(enclosing, t)
	if r.declared(t) {
		return r.shape(t.Underlying(), enclosing)
	}
	text := fmt.Sprintf("%T", types.Unalias(t))
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return types.Typ[t.Kind()].Name() // byte is uint8
	case *types.Named:
		return t.String()
	case *types.Array:
		text += fmt.Sprint(t.Len())
	case *types.Chan:
		text += fmt.Sprint(t.Dir())
	case *types.Struct:
		for i := range t.NumFields() {
			text += " " + t.Field(i).Name() + t.Tag(i)
		}
	}
	for _, part := range r.parts(t) {
		text += "(" + r.shape(part, enclosing) + ")"
	}
	return text
}

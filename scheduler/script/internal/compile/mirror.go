package compile

import (
	"go/constant"
	"go/token"
	"go/types"
	"path"
	"reflect"
	"strings"
)

// A mirror describes compiled types to go/types. It works from reflection,
// because a server has no Go sources or export data at hand.
type mirror struct {
	named    map[reflect.Type]*types.Named
	packages map[string]*types.Package
}

func newMirror() mirror {
	return mirror{named: map[reflect.Type]*types.Named{}, packages: map[string]*types.Package{}}
}

var untyped = map[constant.Kind]types.BasicKind{
	constant.Bool: types.UntypedBool, constant.String: types.UntypedString,
	constant.Int: types.UntypedInt, constant.Float: types.UntypedFloat,
}

// object reads yaegi's notation: a variable is addressable, a type is a nil
// pointer to it, and an untyped constant is a constant.Value.
func (m mirror) object(pkg *types.Package, name string, v reflect.Value) types.Object {
	if v.CanAddr() {
		return types.NewVar(token.NoPos, pkg, name, m.typeOf(v.Type()))
	}
	var value constant.Value
	switch c, isUntyped := reflect.TypeAssert[constant.Value](v); {
	case isUntyped:
		return types.NewConst(token.NoPos, pkg, name, types.Typ[untyped[c.Kind()]], c)
	case v.Kind() == reflect.Pointer:
		return types.NewTypeName(token.NoPos, pkg, name, m.typeOf(v.Type().Elem()))
	case v.Kind() == reflect.Func:
		return types.NewFunc(token.NoPos, pkg, name, m.signature(nil, v.Type(), 0))
	case v.CanInt():
		value = constant.MakeInt64(v.Int())
	case v.CanUint():
		value = constant.MakeUint64(v.Uint())
	case v.Kind() == reflect.String:
		value = constant.MakeString(v.String())
	default:
		return types.NewVar(token.NoPos, pkg, name, m.typeOf(v.Type()))
	}
	return types.NewConst(token.NoPos, pkg, name, m.typeOf(v.Type()), value)
}

// symbols returns, in yaegi's notation, the types of pkg described so far.
func (m mirror) symbols(pkg *types.Package) map[string]reflect.Value {
	symbols := map[string]reflect.Value{}
	for t, named := range m.named {
		if named.Obj().Pkg() == pkg {
			symbols[t.Name()] = reflect.Zero(reflect.PointerTo(t))
		}
	}
	return symbols
}

func (m mirror) pkg(importPath string) *types.Package {
	if m.packages[importPath] == nil {
		name := path.Base(importPath)
		if strings.Contains(importPath, "/internal/fleet/") {
			name = "fleet" // the only name that a script has for these
		}
		m.packages[importPath] = types.NewPackage(importPath, name)
	}
	return m.packages[importPath]
}

func (m mirror) typeOf(t reflect.Type) types.Type {
	switch {
	case t == reflect.TypeFor[error]():
		return types.Universe.Lookup("error").Type()
	case t.PkgPath() == "":
		return m.structure(t)
	case m.named[t] != nil:
		return m.named[t]
	}
	pkg := m.pkg(t.PkgPath())
	named := types.NewNamed(types.NewTypeName(token.NoPos, pkg, t.Name(), nil), nil, nil)
	m.named[t] = named
	named.SetUnderlying(m.structure(t))
	for method := range reflect.PointerTo(t).Methods() {
		receiver := types.Type(named)
		if _, onValue := t.MethodByName(method.Name); !onValue {
			receiver = types.NewPointer(named)
		}
		signature := m.signature(types.NewParam(token.NoPos, pkg, "", receiver), method.Type, 1)
		named.AddMethod(types.NewFunc(token.NoPos, pkg, method.Name, signature))
	}
	return named
}

// structure describes the type that underlies t.
func (m mirror) structure(t reflect.Type) types.Type {
	switch t.Kind() {
	case reflect.Pointer:
		return types.NewPointer(m.typeOf(t.Elem()))
	case reflect.Slice:
		return types.NewSlice(m.typeOf(t.Elem()))
	case reflect.Array:
		return types.NewArray(m.typeOf(t.Elem()), int64(t.Len()))
	case reflect.Map:
		return types.NewMap(m.typeOf(t.Key()), m.typeOf(t.Elem()))
	case reflect.Chan:
		directions := map[reflect.ChanDir]types.ChanDir{reflect.RecvDir: types.RecvOnly, reflect.SendDir: types.SendOnly, reflect.BothDir: types.SendRecv}
		return types.NewChan(directions[t.ChanDir()], m.typeOf(t.Elem()))
	case reflect.Func:
		return m.signature(nil, t, 0)
	case reflect.Interface:
		var methods []*types.Func
		for method := range t.Methods() {
			methods = append(methods, types.NewFunc(token.NoPos, m.pkg(method.PkgPath), method.Name, m.signature(nil, method.Type, 0)))
		}
		return types.NewInterfaceType(methods, nil).Complete()
	case reflect.Struct:
		var fields []*types.Var
		for field := range t.Fields() {
			if field.IsExported() {
				fields = append(fields, types.NewField(token.NoPos, m.pkg(t.PkgPath()), field.Name, m.typeOf(field.Type), field.Anonymous))
			}
		}
		return types.NewStruct(fields, nil)
	case reflect.UnsafePointer:
		return types.Typ[types.UnsafePointer]
	default:
		return types.Universe.Lookup(t.Kind().String()).Type()
	}
}

// signature describes a function, less its first skip parameters.
func (m mirror) signature(receiver *types.Var, t reflect.Type, skip int) *types.Signature {
	var params, results []*types.Var
	for in := range t.Ins() {
		params = append(params, types.NewParam(token.NoPos, nil, "", m.typeOf(in)))
	}
	for out := range t.Outs() {
		results = append(results, types.NewParam(token.NoPos, nil, "", m.typeOf(out)))
	}
	return types.NewSignatureType(receiver, nil, nil, types.NewTuple(params[skip:]...), types.NewTuple(results...), t.IsVariadic())
}

package compile

import (
	"reflect"
	"sort"
)

// A Cursor holds the line that a program is running. yaegi itself blames every
// panic on the first line of a function.
type Cursor interface {
	Line() int
	SetLine(int)
}

// support returns the functions that rewritten code calls.
func support(cursor Cursor) map[string]reflect.Value {
	return map[string]reflect.Value{
		"Line":  reflect.ValueOf(cursor.Line),
		"At":    reflect.ValueOf(func(line int) bool { cursor.SetLine(line); return true }),
		"Box":   reflect.ValueOf(func(v any) any { return v }),
		"Clear": reflect.ValueOf(func(v any) { reflect.ValueOf(v).Clear() }),
		"Panic": reflect.ValueOf(func(v any) { panic(v) }),
		"Is":    reflect.ValueOf(holds),
		"Sort":  reflect.ValueOf(sort.SliceStable),
	}
}

// holds reports whether v.(T) would succeed, given a nil *T.
func holds(v, pointer any) bool {
	got, want := reflect.TypeOf(v), reflect.TypeOf(pointer).Elem()
	return got == want || got != nil && want.Kind() == reflect.Interface && got.Implements(want)
}

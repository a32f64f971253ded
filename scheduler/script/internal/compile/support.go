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
		"Line":   reflect.ValueOf(cursor.Line),
		"At":     reflect.ValueOf(func(line int) bool { cursor.SetLine(line); return true }),
		"Box":    reflect.ValueOf(func(v any) any { return v }),
		"Clear":  reflect.ValueOf(func(v any) { reflect.ValueOf(v).Clear() }),
		"Panic":  reflect.ValueOf(func(v any) { panic(v) }),
		"Holds":  reflect.ValueOf(func(condition bool) bool { return condition }),
		"Equal":  reflect.ValueOf(func(a, b any) bool { return a == b }),
		"Is":     reflect.ValueOf(holds),
		"Assert": reflect.ValueOf(assert),
		"Runes":  reflect.ValueOf(runes),
		"Defer":  reflect.ValueOf(func() *deferrals { return new(deferrals) }),
		"Go":     reflect.ValueOf(func(f any) any { return divert(f, func(call func()) { go call() }) }),
		"Sort":   reflect.ValueOf(sort.SliceStable),
	}
}

// holds reports whether v.(T) would succeed, given a nil *T.
func holds(v, pointer any) bool {
	got, want := reflect.TypeOf(v), reflect.TypeOf(pointer).Elem()
	return got == want || got != nil && want.Kind() == reflect.Interface && got.Implements(want)
}

// assert stores v through pointer if it has the type, and reports whether it does.
func assert(v, pointer any) bool {
	ok := holds(v, pointer)
	if ok {
		reflect.ValueOf(pointer).Elem().Set(reflect.ValueOf(v))
	}
	return ok
}

// A character is one pass of a range over a string.
type character struct {
	Index int
	Rune  rune
}

func runes(text string) (all []character) {
	for i, r := range text {
		all = append(all, character{i, r})
	}
	return all
}

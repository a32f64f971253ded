package compile

import (
	"errors"
	"reflect"
	"strings"
)

// deferrals are the deferred calls of one running function. yaegi's own read
// their arguments late, and stop at the first that panics.
type deferrals struct {
	calls     []func()
	panicking any
}

// Add returns a function like f, whose call is put off until Run.
func (d *deferrals) Add(f any) any {
	return divert(f, func(call func()) { d.calls = append(d.calls, call) })
}

// Run makes the calls, last first, and goes on with a panic that none recovers.
func (d *deferrals) Run(panicking any) {
	d.note(panicking)
	for i := len(d.calls) - 1; i >= 0; i-- {
		func() {
			defer func() { d.note(recover()) }()
			d.calls[i]()
		}()
	}
	if d.panicking != nil {
		panic(d.panicking)
	}
}

func (d *deferrals) note(panicking any) {
	if text, ok := panicking.(string); ok && strings.HasPrefix(text, "reflect") { // an error in Go
		panicking = errors.New("runtime error: " + text)
	}
	if panicking != nil {
		d.panicking = panicking
	}
}

// Recover stands for the built-in function, in one of the calls.
func (d *deferrals) Recover() (value any) {
	value, d.panicking = d.panicking, nil
	return value
}

// divert returns a function like f, which copies its arguments and hands the call to take.
func divert(f any, take func(call func())) any {
	function := reflect.ValueOf(f)
	t := function.Type()
	return reflect.MakeFunc(t, func(arguments []reflect.Value) (zeros []reflect.Value) {
		copies := make([]reflect.Value, len(arguments))
		for i, argument := range arguments {
			copies[i] = reflect.New(t.In(i)).Elem()
			copies[i].Set(argument)
		}
		if t.IsVariadic() {
			take(func() { function.CallSlice(copies) })
		} else {
			take(func() { function.Call(copies) })
		}
		for result := range t.Outs() {
			zeros = append(zeros, reflect.Zero(result))
		}
		return zeros
	}).Interface()
}

package api

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// maxExact is the size beyond which a float64 skips whole numbers.
const maxExact = 1 << 53

// Params is a JSON object: a command's or a run's parameters, a row, or a
// reading's fields. Each getter takes a default for a missing or null value.
// With none it ends the run, so that an absent temperature is never read as 0.
type Params map[string]any

// Has reports whether name has a value other than null.
func (p Params) Has(name string) bool { return p[name] != nil }

func (p Params) String(name string, otherwise ...string) string {
	return get(p, name, otherwise, "text", func(text string) (string, error) { return text, nil })
}

func (p Params) Float(name string, otherwise ...float64) float64 {
	return get(p, name, otherwise, "a number", func(text string) (float64, error) { return strconv.ParseFloat(text, 64) })
}

func (p Params) Int(name string, otherwise ...int) int {
	return get(p, name, otherwise, "a whole number", strconv.Atoi)
}

func (p Params) Bool(name string, otherwise ...bool) bool {
	return get(p, name, otherwise, "true or false", strconv.ParseBool)
}

func (p Params) Time(name string, otherwise ...time.Time) time.Time {
	return get(p, name, otherwise, "a time such as 2026-07-01T14:00:00Z", func(text string) (time.Time, error) {
		return time.Parse(time.RFC3339, text)
	})
}

// get reads a value by way of its text, so that 35 and "35" are alike.
func get[T any](p Params, name string, otherwise []T, kind string, parse func(string) (T, error)) T {
	if !p.Has(name) {
		if len(otherwise) == 0 {
			fail("%q has no value; give the call a default, or check with Has", name)
		}
		return otherwise[0]
	}
	encoded := encode(p[name])
	text := string(encoded)
	if encoded[0] == '"' {
		text = decode[string](encoded)
	}
	value, err := parse(text)
	if err != nil {
		fail("%q is %s, which is not %s", name, encoded, kind)
	}
	return value
}

// decode reads JSON, or gives the zero T for none.
func decode[T any](text []byte) (value T) {
	if len(text) > 0 {
		decodeInto(text, &value)
	}
	return value
}

// decodeInto is json.Unmarshal, but for a number whose type the destination
// leaves open: that is a float64 only if none of a whole number's digits is lost.
func decodeInto(text []byte, destination any) {
	err := json.Unmarshal(text, new(json.RawMessage)) // a Decoder would ignore what follows the value
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		err = decoder.Decode(destination)
	}
	if err != nil {
		fail("reading JSON: %v", err)
	}
	settleNumbers(reflect.ValueOf(destination))
}

// settleNumbers replaces each json.Number that v holds in an interface.
func settleNumbers(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		if number, ok := reflect.TypeAssert[json.Number](v); ok && v.CanSet() && v.NumMethod() == 0 {
			v.Set(reflect.ValueOf(settle(number)))
			return
		}
		settleNumbers(v.Elem())
	case reflect.Pointer:
		settleNumbers(v.Elem())
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			settleNumbers(v.Index(i))
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				settleNumbers(value)
			}
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			settable := reflect.New(value.Type()).Elem()
			settable.Set(value)
			settleNumbers(settable)
			v.SetMapIndex(key, settable)
		}
	}
}

func settle(number json.Number) any {
	f, tooLarge := number.Float64()
	i, notInt := number.Int64()
	switch whole := !strings.ContainsAny(number.String(), ".eE"); {
	case tooLarge == nil && (!whole || math.Abs(f) < maxExact):
		return f
	case notInt == nil:
		return i
	}
	return number
}

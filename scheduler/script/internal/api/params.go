package api

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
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

// decode reads JSON, or gives the zero T for none. Where T leaves a number's
// type open it is a float64, unless it is an integer that only an int64 holds.
func decode[T any](text []byte) (value T) {
	if len(text) == 0 {
		return value
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		fail("reading JSON: %v", err)
	}
	if settled, ok := settleNumbers(value).(T); ok {
		return settled
	}
	return value
}

func settleNumbers(value any) any {
	switch v := value.(type) {
	case json.Number:
		f, _ := v.Float64()
		if i, err := v.Int64(); err == nil && math.Abs(f) >= maxExact {
			return i
		}
		return f
	case Params:
		settleNumbers(map[string]any(v))
	case map[string]any:
		for name, element := range v {
			v[name] = settleNumbers(element)
		}
	case []any:
		for i, element := range v {
			v[i] = settleNumbers(element)
		}
	}
	return value
}

func decodeInto(text []byte, destination any) {
	if err := json.Unmarshal(text, destination); err != nil {
		fail("reading JSON: %v", err)
	}
}

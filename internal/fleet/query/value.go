package query

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// A Kind is a sort of value.
type Kind uint8

const (
	Missing Kind = iota
	Text
	Number
	Bool
	Time
)

// A Value is what a field holds. The zero value is missing. Values can be compared with ==.
type Value struct {
	Kind   Kind
	text   string
	number float64 // of a time, its Unix milliseconds
}

func TextOf(text string) Value      { return Value{Kind: Text, text: text} }
func NumberOf(number float64) Value { return Value{Kind: Number, number: number} }
func BoolOf(is bool) Value          { return Value{Kind: Bool, text: strconv.FormatBool(is)} }

// TimeOf takes the zero time for missing.
func TimeOf(at time.Time) Value {
	if at.IsZero() {
		return Value{}
	}
	return Value{Kind: Time, number: float64(at.UnixMilli())}
}

// String returns the value as text, without quotes.
func (v Value) String() string {
	switch v.Kind {
	case Number:
		return strconv.FormatFloat(v.number, 'f', -1, 64)
	case Time:
		return time.UnixMilli(int64(v.number)).UTC().Format(time.RFC3339)
	}
	return v.text
}

func (v Value) asNumber() (float64, bool) {
	if v.Kind != Text {
		return v.number, v.Kind == Number
	}
	text := strings.TrimSpace(v.text)
	if strings.Trim(text, "0123456789+-.eE") != "" { // ParseFloat also takes NaN, Inf and 0x1p4
		return 0, false
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil
}

func (v Value) asTime() (float64, bool) {
	if v.Kind != Text {
		return v.number, v.Kind == Time
	}
	for _, layout := range [...]string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, v.text); err == nil {
			return float64(at.UnixMilli()), true
		}
	}
	return 0, false
}

// A Literal is a value that a query spells out. Its kind decides how a field is compared with it.
// One of kind Time is so many milliseconds ago.
type Literal struct {
	Value
	moment Value // of text that spells a time
}

// IsTime reports whether a time can be compared with the literal.
func (l Literal) IsTime() bool { return l.Kind == Time || l.moment.Kind == Time }

// compare orders a value against the literal, if it can be. Exact tells "2.01" from "2.1".
func (l *Literal) compare(v Value, exact bool, now time.Time) (order int, known bool) {
	switch {
	case l.Kind == Number:
		number, ok := v.asNumber()
		return cmp.Compare(number, l.number), ok
	case l.Kind == Bool:
		is, err := strconv.ParseBool(v.String()) // which takes 1 and 0, as firmware reports a relay
		return strings.Compare(strconv.FormatBool(is), l.text), err == nil
	case l.Kind == Time:
		at, ok := v.asTime()
		return cmp.Compare(at, float64(now.UnixMilli())-l.number), ok
	case v.Kind == Time:
		return cmp.Compare(v.number, l.moment.number), l.IsTime()
	case exact:
		return strings.Compare(v.String(), l.text), true
	}
	return CompareText(v.String(), l.text), true
}

// Gives reports whether the term comes out as want for a field's value. It may come out as neither.
// Lists and InGroup are not about one value, and are for the caller to answer.
func (t *Term) Gives(want bool, v Value, now time.Time) bool {
	switch {
	case t.Op == Has:
		return want == (v.Kind != Missing)
	case v.Kind == Missing:
		return false
	case t.texts != nil && v.Kind != Time:
		return want == t.texts[v.String()]
	case t.Op == Equal || t.Op == Is:
		allKnown := true
		for i := range t.Literals {
			order, known := t.Literals[i].compare(v, true, now)
			if known && order == 0 {
				return want
			}
			allKnown = allKnown && known
		}
		return allKnown && !want
	}
	order, known := t.Literals[0].compare(v, false, now)
	holds := order < 0 && (t.Op == Less || t.Op == AtMost) || order > 0 && (t.Op == Greater || t.Op == AtLeast) ||
		order == 0 && (t.Op == AtMost || t.Op == AtLeast)
	return known && holds == want
}

// Exact reports whether the term holds for just the texts that its literals spell, so that they can be looked up.
func (t *Term) Exact() bool { return t.texts != nil }

// CompareText orders text by its characters, and runs of digits by their value: "2.9" is before "2.10".
func CompareText(a, b string) int {
	for a != "" && b != "" {
		runA, runB := leadingDigits(a), leadingDigits(b)
		if runA == "" || runB == "" {
			if a[0] != b[0] {
				return cmp.Compare(a[0], b[0])
			}
			a, b = a[1:], b[1:]
			continue
		}
		a, b = a[len(runA):], b[len(runB):]
		runA, runB = strings.TrimLeft(runA, "0"), strings.TrimLeft(runB, "0")
		if order := cmp.Or(cmp.Compare(len(runA), len(runB)), strings.Compare(runA, runB)); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a), len(b))
}

func leadingDigits(text string) string {
	end := 0
	for end < len(text) && '0' <= text[end] && text[end] <= '9' {
		end++
	}
	return text[:end]
}

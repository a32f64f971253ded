package reported

import (
	"strings"

	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// A Value is a JSON value as a device spelled it, so 2.10 stays apart from 2.1. Values are comparable.
type Value struct {
	code code
	json string // unless the code says it all
}

// ValueOf returns the value of some valid JSON.
func ValueOf(json string) Value {
	if c := codeOf(json); !c.isText() {
		return Value{code: c}
	}
	return Value{textFlag, json}
}

// JSON returns the value as it was reported.
func (v Value) JSON() string {
	switch {
	case v.code.isText():
		return v.json
	case !v.code.isValue():
		return "null"
	}
	return v.code.spell()
}

// Text returns a string without its quotes and padding, and any other value as JSON.
func (v Value) Text() string { return reading.TextIn(v.JSON()) }

// A code is a value in four bytes. Most values are short decimals, which it holds itself: a flag, a sign,
// the count of decimals, and the digits. For any other it has a flag and the place of its text in the column.
type code uint32

const (
	nullCode    code = 0
	droppedCode code = 1 // stands for a value that was not kept, so that the one before it is not shown

	textFlag     code = 1 << 31
	numberFlag   code = 1 << 30
	negativeFlag code = 1 << 29

	digitBits   = 26
	maxDigits   = 1<<digitBits - 1
	maxDecimals = 7
)

// codeOf returns textFlag alone for a value that no code holds.
func codeOf(json string) code {
	if json == "null" {
		return nullCode
	}
	c, digits, decimals := numberFlag, code(0), 0
	json, negative := strings.CutPrefix(json, "-")
	if negative {
		c |= negativeFlag
	}
	for i := range len(json) {
		if json[i] == '.' {
			decimals = len(json) - i - 1
		} else if digits = digits*10 + code(json[i]-'0'); json[i]-'0' > 9 || digits > maxDigits {
			return textFlag
		}
	}
	if decimals > maxDecimals {
		return textFlag
	}
	return c | code(decimals)<<digitBits | digits
}

func (c code) isValue() bool { return c > droppedCode }
func (c code) isText() bool  { return c&textFlag != 0 }
func (c code) place() int    { return int(c &^ textFlag) }
func (c code) decimals() int { return int(c >> digitBits & maxDecimals) }

// spell writes a number backward, from its last digit. A query does so for each value of a counter.
func (c code) spell() string {
	var text [len("-0.1234567") + 1]byte
	start, point := len(text), len(text)-1-c.decimals()
	for digits := c & maxDigits; digits > 0 || start > point; digits /= 10 {
		if start--; start == point && c.decimals() > 0 {
			text[start] = '.'
			start--
		}
		text[start] = '0' + byte(digits%10)
	}
	if c&negativeFlag != 0 {
		start--
		text[start] = '-'
	}
	return string(text[start:])
}

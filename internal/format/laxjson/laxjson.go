// Package laxjson turns what firmware prints for JSON into JSON, and cuts that up without decoding it.
// It mends only what has one possible meaning, and leaves the rest for a decoder to refuse.
package laxjson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// NoNumber is the JSON value that stands where a number could not be printed: for nan, inf, or nothing at all.
const NoNumber = `"\u0000NaN"`

const space = " \t\r\n"

var (
	// As C libraries, Arduino, Python and JavaScript print them.
	notFinite = regexp.MustCompile(`(?i)^[+-]?([qs]?nan(\(\w*\))?|inf(inity)?|ovf|1\.#\w+)$`)

	paddedNumber = regexp.MustCompile(`^(?:\+|(-))?0*(\d*)(?:\.|(\.\d+))?([eE][+-]?\d+)?$`)
)

// Mend returns valid JSON as it is. Otherwise it drops a byte order mark, trailing commas and
// all from a final NUL on, escapes control characters in strings, and respells numbers.
func Mend(payload []byte) (mended []byte, valid bool) {
	if json.Valid(payload) {
		return payload, true
	}
	rest := bytes.TrimLeft(bytes.TrimPrefix(payload, []byte("\uFEFF")), "\x00")
	out := make([]byte, 0, len(rest))
	for len(rest) > 0 && rest[0] != 0 {
		switch c := rest[0]; c {
		case '"':
			out, rest = appendString(out, rest)
		case ' ', '\t', '\r', '\n', '{', '[', ':':
			out, rest = append(out, c), rest[1:]
		case ',', '}', ']':
			if out = bytes.TrimRight(out, space); bytes.HasSuffix(out, []byte(":")) {
				out = append(out, NoNumber...) // a printf built without floats prints nothing
			} else if c != ',' {
				out = bytes.TrimSuffix(out, []byte(","))
			}
			out, rest = append(out, c), rest[1:]
		default:
			end := bytes.IndexAny(rest, space+"\x00\"{}[],:")
			if end < 0 {
				end = len(rest)
			}
			out, rest = append(out, respell(rest[:end])...), rest[end:]
		}
	}
	return out, json.Valid(out)
}

// appendString moves the string with which text begins to out.
func appendString(out, text []byte) (_, rest []byte) {
	out = append(out, '"')
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			return append(out, c), text[i+1:]
		case c == '\\' && i+1 < len(text):
			i++
			out = append(out, c, text[i])
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return out, nil
}

// respell mends a word that stands outside any string.
func respell(word []byte) string {
	text := string(word)
	if json.Valid(word) {
		return text
	}
	if notFinite.MatchString(text) {
		return NoNumber
	}
	if parts := paddedNumber.FindStringSubmatch(text); parts != nil && strings.ContainsAny(strings.TrimSuffix(text, parts[4]), "0123456789") {
		return parts[1] + cmp.Or(parts[2], "0") + parts[3] + parts[4]
	}
	return cmp.Or(map[string]string{"True": "true", "False": "false", "None": "null"}[text], text)
}

package fleet

import (
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// MaxNameLength bounds a name, and MaxReasonLength the words of a device or another server.
	MaxNameLength   = 128
	MaxReasonLength = 1024

	// MaxJSONDepth bounds the nesting of any JSON that we accept.
	MaxJSONDepth = 32
)

// ValidateText refuses what no store, page or log line could keep as it is.
func ValidateText(field, text string, limit int) error {
	switch {
	case !utf8.ValidString(text):
		return Invalidf("%s is not valid UTF-8; save it as UTF-8", field)
	case utf8.RuneCountInString(text) > limit:
		return Invalidf("%s has %d characters; the most is %d", field, utf8.RuneCountInString(text), limit)
	case strings.ContainsFunc(text, unicode.IsControl):
		return Invalidf("%s is %q; remove the line break or control character", field, text)
	}
	return nil
}

// Printable makes a device's own words safe to store and show, and cuts them to limit characters.
func Printable(text string, limit int) string {
	kept := 0
	return strings.Map(func(r rune) rune {
		kept++
		switch {
		case kept > limit:
			return -1
		case unicode.IsControl(r):
			return ' '
		}
		return r
	}, text)
}

// JSONDepth reports how deeply the arrays and objects of a document nest.
func JSONDepth(document json.RawMessage) int {
	depth, deepest, inString := 0, 0, false
	for i := 0; i < len(document); i++ {
		switch c := document[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return deepest
}

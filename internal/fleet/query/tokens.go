package query

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A query has no arithmetic, so a name may have hyphens, as an imported column's often does.
const nameRest = `[\pL\pN_.-]`

var tokenPattern = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|'[^']*'|-?[\pL\pN_](?:[eE]\+|` + nameRest + `)*|[=!<>]=|&&|\|\||[<>!()\[\],])`)

var synonyms = map[string]string{"&&": "and", "||": "or", "!": "not", "AND": "and", "OR": "or", "NOT": "not", "IN": "in"}

// A token with no text is the end of the query.
type token struct {
	text     string
	position int
}

func (t token) errorf(format string, args ...any) error {
	return &Error{t.position, fmt.Sprintf(format, args...)}
}

func (t token) unexpected(wanted string) error {
	if t.text == "" {
		return t.errorf("the query ends too soon; expected %s", wanted)
	}
	return t.errorf("found %.40s; expected %s", t.text, wanted)
}

func (t token) quoted() bool { return strings.HasPrefix(t.text, `"`) || strings.HasPrefix(t.text, "'") }

func (t token) numeric() bool {
	return t.text != "" && (t.text[0] == '-' || leadingDigits(t.text) != "")
}

func (t token) unquote() (string, error) {
	if !t.quoted() {
		return "", t.unexpected("text in quotes")
	}
	if t.text[0] == '\'' {
		return t.text[1 : len(t.text)-1], nil
	}
	text, err := strconv.Unquote(t.text)
	if err != nil {
		return "", t.errorf(`this text has a line break or a stray backslash; write \\ for a backslash and \" for a quote`)
	}
	return text, nil
}

func split(text string) (tokens []token, err error) {
	for position := 1; ; {
		rest := strings.TrimLeftFunc(text, unicode.IsSpace)
		position += utf8.RuneCountInString(text[:len(text)-len(rest)])
		found := tokenPattern.FindString(rest)
		next := token{found, position}
		switch first, _ := utf8.DecodeRuneInString(rest); {
		case rest == "":
			return append(tokens, next), nil
		case found == "" && first == '=':
			return nil, next.errorf("found =; compare with ==")
		case found == "" && (first == '"' || first == '\''):
			return nil, next.errorf("this text has no closing quote; add one")
		case found == "":
			return nil, next.errorf("%q has no meaning here; put text in straight quotes", first)
		case !utf8.ValidString(found) || strings.ContainsRune(found, 0):
			return nil, next.errorf("this text has bytes that are no characters; type it again")
		case synonyms[found] != "":
			next.text = synonyms[found]
		}
		tokens, text = append(tokens, next), rest[len(found):]
		position += utf8.RuneCountInString(found)
	}
}

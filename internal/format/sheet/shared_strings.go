package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxSharedStrings is more than the cells of maxUnzippedBytes can use.
const maxSharedStrings = 1 << 24

var (
	errTooManyStrings = errors.New("it has more texts than cells to hold them")

	// escaped is how a workbook writes a character that XML cannot hold (ECMA-376 §22.9.2.19).
	escaped = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)
)

// sharedStrings are the texts that cells name by number, end to end.
type sharedStrings struct {
	text strings.Builder
	ends []uint32
}

func (ss *sharedStrings) read(s *scanner) error {
	for s.nextStart() {
		if s.name != "si" {
			continue
		}
		if len(ss.ends) == maxSharedStrings {
			return errTooManyStrings
		}
		text := s.richText()
		if err := s.budget.reserve(2 * (len(text) + 4)); err != nil { // twice, as both are copied when they grow
			return err
		}
		ss.text.WriteString(text)
		ss.ends = append(ss.ends, uint32(ss.text.Len()))
	}
	return nil
}

func (ss *sharedStrings) at(number string) (string, error) {
	i, err := strconv.Atoi(strings.TrimSpace(number))
	switch {
	case err != nil || i < 0 || i >= len(ss.ends):
		return "", fmt.Errorf("it lacks the text %.20q", number)
	case i == 0:
		return ss.text.String()[:ss.ends[0]], nil
	}
	return ss.text.String()[ss.ends[i-1]:ss.ends[i]], nil
}

// richText joins the runs of the element that has just begun, less their phonetic hints.
func (s *scanner) richText() string {
	var text []byte
	for depth := s.depth; s.nextWithin(depth); {
		switch s.name {
		case "t":
			text = s.appendText(text)
		case "rPh":
			s.appendText(nil)
		}
	}
	return unescape(string(text))
}

func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escaped.ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16) // the pattern has checked it
		return string(rune(code))
	})
}

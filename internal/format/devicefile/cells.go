package devicefile

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/format/sheet"
)

// Each kind of cell is read and written here, so that an export reads back as it was.

const (
	tagSeparators = ",;|\n"
	oddSpaces     = "\t\n\r\u00a0\u202f"
)

var (
	oddSpacing = regexp.MustCompile(" *[" + oddSpaces + "][ " + oddSpaces + "]*")
	totalLabel = regexp.MustCompile(`(?i)^(sum|(grand |sub)?totals?):?$`)
)

// readText gives one spelling to names that look alike, or a command for a
// neighborhood would miss some of its devices. A JSON string is taken exactly.
func readText(cell string) string {
	if strings.HasPrefix(cell, `"`) {
		var exact string
		if json.Unmarshal([]byte(cell), &exact) == nil {
			return exact
		}
	}
	if strings.ContainsAny(cell, oddSpaces) {
		cell = oddSpacing.ReplaceAllString(cell, " ")
	}
	return norm.NFC.String(cell)
}

func textCell(text string) string {
	if sheet.Keeps(text) && readText(text) == text && !looksRounded(text) {
		return text
	}
	return jsonCell(text)
}

func housingUnitCell(name string) string {
	if name != "" && sheet.Missing(name) {
		return jsonCell(name)
	}
	return textCell(name)
}

func idCell(id string) string {
	if totalLabel.MatchString(id) {
		return jsonCell(id)
	}
	return id
}

func jsonCell(value any) string {
	encoded, _ := json.Marshal(value) // strings always encode
	return string(encoded)
}

// readTags also takes a JSON list, which can hold a separator inside a tag, or no tag at all.
func readTags(cell string) (*[]string, error) {
	var tags []string
	if strings.HasPrefix(cell, "[") {
		if json.Unmarshal([]byte(cell), &tags) != nil {
			return nil, fleet.Invalidf(`tags is %.40q; give a list such as pool;solar or ["pool","solar"]`, cell)
		}
		return &tags, nil
	}
	for tag := range strings.FieldsFuncSeq(cell, func(r rune) bool { return strings.ContainsRune(tagSeparators, r) }) {
		if tag = strings.TrimSpace(tag); tag != "" {
			tags = append(tags, readText(tag))
		}
	}
	if tags == nil {
		return nil, nil
	}
	return &tags, nil
}

func tagsCell(tags []string) string {
	plain := strings.Join(tags, ";")
	if read, _ := readTags(plain); len(tags) == 0 || sheet.Keeps(plain) && !looksRounded(plain) && read != nil && slices.Equal(*read, tags) {
		return plain
	}
	return jsonCell(tags)
}

func readExempt(cell string) (*bool, error) {
	if sheet.Missing(cell) {
		return nil, nil
	}
	exempt, ok := sheet.Bool(cell)
	if !ok {
		return nil, fleet.Invalidf("exempt is %.40q; give yes or no", cell)
	}
	return &exempt, nil
}

// exemptCell leaves no for a person to write, so that importing an old export
// cannot clear an exemption that was granted since.
func exemptCell(exempt bool) string {
	if exempt {
		return "yes"
	}
	return ""
}

func ratedKWCell(kw float64) string {
	if kw == 0 {
		return ""
	}
	return strconv.FormatFloat(kw, 'f', -1, 64)
}

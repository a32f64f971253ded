package fleet

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"
)

const (
	maxReadingFields = 64

	// Dotted names repeat their prefix, so fields can outgrow the reading that they came in.
	maxFieldsBytes = 4 * maxReadingBytes
)

// Fields holds a reading's values other than seq and time, as the members of a
// flat JSON object without its braces: "temperature":24.5,"fan.rpm":900.
type Fields string

// All yields each name, as it stands between its quotes, and its JSON value.
func (f Fields) All() iter.Seq2[string, string] { return members(string(f)) }

// Number returns a field that is a number.
func (f Fields) Number(name string) (float64, bool) {
	value := f.value(name)
	if value == "" {
		return 0, false
	}
	number, err := strconv.ParseFloat(value, 64)
	return number, err == nil
}

// Text returns a field that is a string.
func (f Fields) Text(name string) (string, bool) {
	if value := f.value(name); strings.HasPrefix(value, `"`) {
		return unquote(value), true
	}
	return "", false
}

func (f Fields) value(wanted string) string {
	for name, value := range f.All() {
		if name == wanted {
			return value
		}
	}
	return ""
}

type field struct{ name, value string }

// A fieldList gathers one reading's fields without allocating.
type fieldList struct {
	fields [maxReadingFields]field
	count  int
}

func (l *fieldList) flatten(prefix, object string, depth int) error {
	for rest := object[1:]; ; {
		name, value, after, ok := cutMember(rest)
		if !ok {
			return nil
		}
		rest, name = after, prefix+plainName(name)
		var err error
		switch {
		case depth == 1 && (value[0] == '{' || value[0] == '[') && JSONDepth([]byte(value)) >= MaxJSONDepth:
			err = Invalidf("reading nests more than %d levels deep", MaxJSONDepth)
		case value[0] == '{' && skipSpace(value[1:]) != "}":
			err = l.flatten(name+".", value, depth+1)
		case name == "received_at":
			err = l.set("device.received_at", value) // the plain name is the server's
		default:
			err = l.set(name, value)
		}
		if err != nil {
			return err
		}
	}
}

// set lets the last of two fields of one name stand, as JSON readers do.
func (l *fieldList) set(name, value string) error {
	i := l.index(name)
	if i < 0 {
		if l.count == maxReadingFields {
			return Invalidf("reading has more than %d fields; split it in two", maxReadingFields)
		}
		i = l.count
		l.count++
	}
	l.fields[i] = field{name, value}
	return nil
}

func (l *fieldList) index(name string) int {
	return slices.IndexFunc(l.fields[:l.count], func(f field) bool { return f.name == name })
}

// value returns "" for a field that is missing or null.
func (l *fieldList) value(name string) string {
	if i := l.index(name); i >= 0 && l.fields[i].value != "null" {
		return l.fields[i].value
	}
	return ""
}

// take removes a field and returns its value.
func (l *fieldList) take(name string) string {
	value := l.value(name)
	if i := l.index(name); i >= 0 {
		l.count = len(slices.Delete(l.fields[:l.count], i, i+1))
	}
	return value
}

func (l *fieldList) join() (Fields, error) {
	size := 0
	for _, f := range l.fields[:l.count] {
		size += len(f.name) + len(f.value) + len(`,"":`)
	}
	if size > maxFieldsBytes {
		return "", Invalidf("reading has %d bytes once its nested names are spelled out; the most is %d, so shorten them", size, maxFieldsBytes)
	}
	var out strings.Builder
	out.Grow(size)
	for i, f := range l.fields[:l.count] {
		if i > 0 {
			out.WriteByte(',')
		}
		out.WriteByte('"')
		out.WriteString(f.name)
		out.WriteString(`":`)
		out.WriteString(f.value)
	}
	return Fields(out.String()), nil
}

// plainName gives one spelling to a name that has escapes.
func plainName(name string) string {
	if !strings.Contains(name, `\`) {
		return name
	}
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(unquote(`"` + name + `"`)) // a string always encodes
	return string(quoted.Bytes()[1 : quoted.Len()-len("\"\n")])
}

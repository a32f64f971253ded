package reading

import (
	"iter"
	"slices"
	"strings"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/format/laxjson"
)

const (
	maxReadingFields = 256

	// usualReadingFields fit on the stack.
	usualReadingFields = 16

	// Dotted names repeat their prefix, so fields can outgrow the reading that they came in.
	maxFieldsBytes = 4 * maxReadingBytes

	// ownPrefix marks a device's field whose plain name is the server's.
	ownPrefix = "device."
)

// Fields holds a reading's values other than seq and time, as the members of a
// flat JSON object without its braces: "temperature":24.5,"fan.rpm":900.
type Fields string

// All yields each name, as it stands between its quotes, and its JSON value.
func (f Fields) All() iter.Seq2[string, string] { return laxjson.Members(string(f)) }

// TextIn returns a field's string without its quotes and padding, and any other JSON value as it is.
func TextIn(value string) string { return laxjson.Unpadded(value) }

// NameIn returns a name that All has yielded without its escapes.
func NameIn(name string) string { return laxjson.Unquote(`"` + name + `"`) }

type field struct{ name, value string }

// A fieldList gathers one reading's fields. Like append, its methods return the changed list.
type fieldList []field

func (l fieldList) flatten(prefix, object string, depth int) (_ fieldList, err error) {
	for rest := object[1:]; err == nil; {
		name, value, after, ok := laxjson.CutMember(rest)
		if !ok {
			break
		}
		rest, name = after, prefix+laxjson.PlainName(name)
		switch {
		case depth == 1 && (value[0] == '{' || value[0] == '[') && fleet.JSONDepth([]byte(value)) >= fleet.MaxJSONDepth:
			err = fleet.Invalidf("reading nests more than %d levels deep", fleet.MaxJSONDepth)
		case value[0] == '{' && laxjson.SkipSpace(value[1:]) != "}":
			l, err = l.flatten(name+".", value, depth+1)
		case name == "received_at" || name == "implausible":
			l, err = l.set(ownPrefix+name, value)
		default:
			l, err = l.set(name, value)
		}
	}
	return l, err
}

// set lets the last of two fields of one name stand, as JSON readers do.
func (l fieldList) set(name, value string) (fieldList, error) {
	if i := l.index(name); i >= 0 {
		l[i].value = value
		return l, nil
	}
	if len(l) == maxReadingFields {
		return l, fleet.Invalidf("reading has more than %d fields; split it in two", maxReadingFields)
	}
	return append(l, field{name, value}), nil
}

func (l fieldList) index(name string) int {
	return slices.IndexFunc(l, func(f field) bool { return f.name == name })
}

// value returns "" for a field that is missing or null.
func (l fieldList) value(name string) string {
	if i := l.index(name); i >= 0 && l[i].value != "null" {
		return l[i].value
	}
	return ""
}

func (l fieldList) without(name string) fieldList {
	return slices.DeleteFunc(l, func(f field) bool { return f.name == name })
}

// disown moves a field out of the way of the server's field of that name.
func (l fieldList) disown(name string) fieldList {
	l = l.without(ownPrefix + name)
	l[l.index(name)].name = ownPrefix + name
	return l
}

func (l fieldList) size() (size int) {
	for _, f := range l {
		size += len(f.name) + len(f.value) + len(`,"":`)
	}
	return size
}

func (l fieldList) join() Fields {
	var out strings.Builder
	out.Grow(l.size())
	for i, f := range l {
		if i > 0 {
			out.WriteByte(',')
		}
		out.WriteByte('"')
		out.WriteString(f.name)
		out.WriteString(`":`)
		out.WriteString(f.value)
	}
	return Fields(out.String())
}

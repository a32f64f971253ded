// Package etag gives a version to whatever people can edit, and says how two versions differ.
//
// A tag is made of a digest of each editable field. So nothing is stored, no way of writing can forget
// to raise it, the server's own bookkeeping leaves it alone, and an old tag tells which fields have changed.
package etag

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

const (
	digestLength  = 6 // characters, of six bits each
	maxValueBytes = 1024
)

// Editable is a record that has a version.
type Editable interface{ Editable() State }

// A State is what people can change of one record.
type State struct {
	Subject string // names the record for good, such as "device ac-17"
	Title   string // what people call it, if that is another name

	// Fields are named as in the API. A kind of record always has the same names. The audit log shows each value that is not Hidden.
	Fields map[string]any

	// Related are other subjects, whose edits can change a field of the same name here.
	Related []string
}

// Hidden wraps a value that may hold a secret. That it has changed is told, but not to what.
type Hidden struct{ Value any }

// Tag returns the value of an ETag header, with its quotes.
func (s State) Tag() string {
	tag := `"`
	for _, name := range s.names() {
		tag += s.digest(name)
	}
	return tag + `"`
}

// Check returns a *Mismatch unless the value of an If-Match header is empty, is *, or lists the state's tag.
func (s State) Check(ifMatch string) error {
	present, seen := strings.Trim(s.Tag(), `"`), ""
	for listed := range strings.SplitSeq(ifMatch, ",") {
		// A proxy that compresses an answer marks its tag as weak.
		if seen = strings.Trim(strings.TrimPrefix(strings.TrimSpace(listed), "W/"), `"`); ifMatch == "" || seen == "*" || seen == present {
			return nil
		}
	}
	mismatch := &Mismatch{State: s}
	for i, name := range s.names() {
		if len(seen) == len(present) && !strings.HasPrefix(seen[i*digestLength:], s.digest(name)) {
			mismatch.Changes = append(mismatch.Changes, Change{Field: name, To: s.shown(name)})
		}
	}
	return mismatch
}

// Diff lists the fields in which next differs, by name.
func (s State) Diff(next State) (changes []Change) {
	for _, name := range s.names() {
		if !slices.Equal(s.value(name), next.value(name)) {
			changes = append(changes, Change{Field: name, From: s.shown(name), To: next.shown(name)})
		}
	}
	return changes
}

func (s State) names() []string { return slices.Sorted(maps.Keys(s.Fields)) }

func (s State) digest(name string) string {
	sum := sha256.Sum256(s.value(name))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:digestLength]
}

// value is null for an empty list or map, as that is how one comes back from the store.
func (s State) value(name string) json.RawMessage {
	encoded, err := json.Marshal(s.Fields[name])
	if err != nil || string(encoded) == "[]" || string(encoded) == "{}" {
		return json.RawMessage("null")
	}
	return encoded
}

func (s State) shown(name string) json.RawMessage {
	value := s.value(name)
	if _, hidden := s.Fields[name].(Hidden); hidden || len(value) > maxValueBytes {
		return nil
	}
	return value
}

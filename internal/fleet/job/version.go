package job

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

// A Version is a job as one edit left it. The first is 1.
type Version struct {
	Number int `json:"version"`
	Spec
	EditedAt time.Time    `json:"edited_at"`
	EditedBy access.Actor `json:"edited_by"`
}

// CheckBase refuses an edit that was made to another version than this.
func (v Version) CheckBase(base int) error {
	if base != v.Number {
		return fleet.Conflictf("the edit is based on version %d, but job %q is at version %d; read it again and redo the edit", base, v.Title(), v.Number)
	}
	return nil
}

// A FieldChange is one difference between two specs. A side that lacks the field is empty.
type FieldChange struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from,omitempty"`
	To    json.RawMessage `json:"to,omitempty"`
}

// Diff lists, by name, the fields in which next differs. The order of JSON keys is no difference.
func (s Spec) Diff(next Spec) (changes []FieldChange) {
	from, to := s.fields(), next.fields()
	both := maps.Clone(from)
	maps.Copy(both, to)
	for _, field := range slices.Sorted(maps.Keys(both)) {
		if !bytes.Equal(from[field], to[field]) {
			changes = append(changes, FieldChange{Field: field, From: from[field], To: to[field]})
		}
	}
	return changes
}

// fields returns each field as JSON with sorted keys. A valid spec always encodes.
func (s Spec) fields() map[string]json.RawMessage {
	encoded, _ := json.Marshal(s)
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var values map[string]any
	_ = decoder.Decode(&values)
	fields := make(map[string]json.RawMessage, len(values))
	for name, value := range values {
		fields[name], _ = json.Marshal(value)
	}
	return fields
}

// Equal reports whether two timings are written alike.
func (t Timing) Equal(other Timing) bool {
	return len(Spec{Timing: t}.Diff(Spec{Timing: other})) == 0
}

// NoSuchVersion refuses a version that a job never had.
func NoSuchVersion(version int) error {
	return fleet.NotFoundf("the job has no version %d; check the list of its versions", version)
}

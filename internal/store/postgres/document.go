package postgres

import (
	"bytes"
	"encoding/json"

	"github.com/jackc/pgx/v5/pgtype"
)

// document is a value on its way to a json column. It keeps embedded JSON byte
// for byte, where json.Marshal would escape its HTML. Pass it as $n::text::json.
type document struct{ value any }

func (d document) TextValue() (pgtype.Text, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(d.value)
	return pgtype.Text{String: encoded.String(), Valid: true}, err
}

// searchable returns s if a text column could hold it, and otherwise text that matches no id or name.
func searchable(s string) string {
	if fitsText(s) {
		return s
	}
	return "\x01"
}

// below turns the cursor of a newest-first list into a bound on ids, which are ASCII.
func below(cursor string) string {
	if cursor == "" {
		return "\x7f"
	}
	return searchable(cursor)
}

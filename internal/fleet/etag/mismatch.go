package etag

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// A Change is that of one field. From, By and At are empty if they are not known.
type Change struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from,omitempty"`
	To    json.RawMessage `json:"to"`
	By    string          `json:"by,omitempty"`
	At    time.Time       `json:"at,omitzero"`
}

// A Mismatch refuses an edit that was made to an old copy.
type Mismatch struct {
	State   // as it is now
	Changes []Change
}

func (m *Mismatch) Error() string {
	var told []string
	for _, c := range m.Changes {
		if c.By == "" {
			told = append(told, fmt.Sprintf("%s is now %s", c.Field, c.To))
		} else {
			told = append(told, fmt.Sprintf("%s set %s to %s at %s", c.By, c.Field, c.To, c.At.Format(time.RFC3339)))
		}
	}
	if len(told) == 0 {
		return fmt.Sprintf("If-Match is not a version of %s; read it again, and send its ETag", m.Subject)
	}
	return fmt.Sprintf("%s has changed since you read it (%s), so nothing was saved; read it again, and repeat your change", m.Subject, strings.Join(told, ", "))
}

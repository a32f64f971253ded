package etag

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// A Change is that of one field. From, By and At are empty if they are not known, and a value also if it is hidden or long.
type Change struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from,omitempty"`
	To    json.RawMessage `json:"to,omitempty"`
	By    string          `json:"by,omitempty"`
	At    time.Time       `json:"at,omitzero"`
}

func (c Change) String() string {
	switch at := c.At.Format(time.RFC3339); {
	case c.By == "" && c.To == nil:
		return c.Field + " is different"
	case c.By == "":
		return fmt.Sprintf("%s is now %s", c.Field, c.To)
	case c.To == nil:
		return fmt.Sprintf("%s changed %s at %s", c.By, c.Field, at)
	default:
		return fmt.Sprintf("%s set %s to %s at %s", c.By, c.Field, c.To, at)
	}
}

// A Mismatch refuses an edit that was made to an old copy.
type Mismatch struct {
	State   // as it is now
	Changes []Change
}

func (m *Mismatch) Error() string {
	name := cmp.Or(m.Title, m.Subject)
	var told []string
	for _, c := range m.Changes {
		told = append(told, c.String())
	}
	if len(told) == 0 {
		return fmt.Sprintf("If-Match is not a version of %s; read it again, and send its ETag", name)
	}
	return fmt.Sprintf("%s has changed since you read it (%s), so nothing was saved; read it again, and repeat your change", name, strings.Join(told, ", "))
}

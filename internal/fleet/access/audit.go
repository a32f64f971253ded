package access

import (
	"encoding/json"
	"time"
)

// An AuditEntry says who made one change through the API.
type AuditEntry struct {
	Seq     uint64    `json:"seq"`
	At      time.Time `json:"at"`
	User    string    `json:"user"`    // empty for a token that belongs to no user
	Token   string    `json:"token"`   // the token's name; empty for a browser
	Address string    `json:"address"` // the network address from which the request came
	Action  string    `json:"action"`  // the route's operation id
	Request string    `json:"request"` // the method and the path

	Details map[string]json.RawMessage `json:"details"` // The fields of the request and what it made. A field that might hold a secret has only its name.
}

package access

import (
	"encoding/json"
	"time"
)

// An AuditEntry says who made one change through the API.
type AuditEntry struct {
	Seq     uint64    `json:"seq"`
	At      time.Time `json:"at"`
	User    string    `json:"user" doc:"Empty for a token that belongs to no user."`
	Token   string    `json:"token" doc:"The token's name; empty for a browser."`
	Address string    `json:"address" doc:"The network address from which the request came."`
	Action  string    `json:"action" doc:"The route's operation id."`
	Request string    `json:"request" doc:"The method and the path."`

	Details map[string]json.RawMessage `json:"details" doc:"The fields of the request and what it made. A field that might hold a secret has only its name."`
}

package api

import (
	"encoding/json"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/etag"
)

// Versioned is part of all that can be edited. Lists and the stream carry only bodies, so a body repeats its ETag.
type Versioned struct {
	ETag string `json:"etag" doc:"The version of what can be edited here. Send it as If-Match, and a change is refused with 412 if another has come first."`
}

// VersionOf returns the version of a record.
func VersionOf(record etag.Editable) Versioned { return Versioned{record.Editable().Tag()} }

// EntityTag returns the value of the ETag header.
func (v Versioned) EntityTag() string { return v.ETag }

// An EditedField says how one field came to differ from the copy that a caller had.
type EditedField struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from,omitempty"`
	To    json.RawMessage `json:"to,omitempty" doc:"Absent if it may hold a secret, or is over 1 KiB."`
	By    string          `json:"by,omitempty" doc:"The user or the token. It is absent, with from and at, if the audit log does not tell."`
	At    time.Time       `json:"at,omitzero"`
}

// IfMatch returns a client whose changes are refused unless they are made to this version.
func (c Client) IfMatch(v Versioned) *Client {
	c.ifMatch = v.ETag
	return &c
}

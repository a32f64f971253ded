package api

import "encoding/json"

// MaxWatches bounds the routes that one stream follows.
const MaxWatches = 32

// A StreamRequest names all that a stream is to follow from now on.
type StreamRequest struct {
	Watch   []Watch `json:"watch"`
	Refresh bool    `json:"refresh,omitempty" doc:"Answer every watch at once, changed or not."`
}

// A Watch follows one GET route.
type Watch struct {
	Path string `json:"path" doc:"What follows /api/v1, such as /commands?in_force=true."`
	Fast bool   `json:"fast,omitempty" doc:"Look four times a second, rather than every two seconds."`
}

// A StreamUpdate is a watched route's answer, when it is new. One with no path is a heartbeat.
type StreamUpdate struct {
	Path   string          `json:"path,omitempty"`
	Status int             `json:"status,omitempty"`
	Body   json.RawMessage `json:"body,omitempty"`
}

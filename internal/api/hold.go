package api

import (
	"context"
	"net/http"
)

// A Hold is what a restored server keeps back until a person releases it.
type Hold struct {
	CommandCount int       `json:"command_count"`
	Commands     []Command `json:"commands" doc:"At most 1,000 of them."`
	Events       []Event   `json:"events"`
	Jobs         bool      `json:"jobs" doc:"Whether the restore has paused all jobs."`
}

// A HoldSummary counts what is, or was, on hold.
type HoldSummary struct {
	Commands int  `json:"commands"`
	Events   int  `json:"events"`
	Jobs     bool `json:"jobs"`
}

// Hold returns what is on hold.
func (c *Client) Hold(ctx context.Context) (Hold, error) {
	return Call[Hold](ctx, c, http.MethodGet, "/hold", nil)
}

// ReleaseHold lets all that is on hold go on.
func (c *Client) ReleaseHold(ctx context.Context) (HoldSummary, error) {
	return Call[HoldSummary](ctx, c, http.MethodPost, "/hold/release", nil)
}

// Release lets one command go on.
func (c *Client) Release(ctx context.Context, id string) (Command, error) {
	return Call[Command](ctx, c, http.MethodPost, commandPath(id)+"/release", nil)
}

// Package api has the shapes of the REST API, which the server and its clients share, and a client.
//
// No struct here is stored, so the API and the stored format can change apart. Where the
// server's own type has the same fields, a Go conversion leads from one to the other.
// Otherwise a Show function gives the API's type, and a Model method the server's.
package api

import "iter"

const (
	// Root is the path under which the routes live.
	Root = "/api/v1"

	// MaxPageSize bounds the items of one page.
	MaxPageSize = 1000

	// BackupType is the media type of a backup.
	BackupType = "application/gzip"
)

// A Page is part of a list.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next" doc:"The cursor of the next page; empty on the last."`
}

// Each shows each of some records. The result is never nil, which JSON would write as null.
func Each[R, T any](records []R, show func(R) T) []T {
	shown := make([]T, len(records))
	for i, record := range records {
		shown[i] = show(record)
	}
	return shown
}

// Collect gathers the first limit items of a list, or all of them if limit is 0.
func Collect[T any](list iter.Seq2[T, error], limit int) ([]T, error) {
	items := []T{}
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		if items = append(items, item); len(items) == limit {
			break
		}
	}
	return items, nil
}

package main

import (
	"context"
	"iter"
	"net/url"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
)

const retryInterval = 500 * time.Millisecond

// clientFlags belong to every command that calls a server.
type clientFlags struct {
	URL   serverURL `env:"KINGFLEET_URL" default:"http://127.0.0.1:8080" help:"The server's address."`
	Token string    `env:"KINGFLEET_TOKEN" help:"An API token. Prefer the variable, as other users can see flags."`
	outputFlag
}

func (f clientFlags) client() *api.Client {
	return &api.Client{URL: string(f.URL), Token: strings.TrimSpace(f.Token)}
}

type serverURL string

func (s serverURL) Validate() error {
	if u, err := url.Parse(string(s)); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return usagef("%q is not a URL; set KINGFLEET_URL to one such as http://127.0.0.1:8080", s)
	}
	return nil
}

// persist rides out a restart of the server. The call must be safe to repeat.
func persist[T any](ctx context.Context, patience time.Duration, call func() (T, error)) (T, error) {
	giveUp := time.Now().Add(patience)
	for first := true; ; first = false {
		answer, err := call()
		if !api.Transient(err) || ctx.Err() != nil || time.Now().After(giveUp) {
			return answer, err
		}
		if first {
			notef("The server is not available; trying again for up to %v.", patience)
		}
		pause(ctx, retryInterval)
	}
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

// firstOf gathers up to limit items, or all if limit is 0, and says so if there are more.
func firstOf[T any](list iter.Seq2[T, error], limit uint) ([]T, error) {
	if limit == 0 {
		return api.Collect(list, 0)
	}
	items, err := api.Collect(list, int(limit)+1)
	if uint(len(items)) > limit {
		notef("Showing the first %d; --limit 0 shows all.", limit)
		items = items[:limit]
	}
	return items, err
}

package migrate

import (
	"context"
	"slices"

	"github.com/kingfleet/kingfleet/internal/store/postgres"
)

// stagings are the databases being filled, the main one first. Scale units may share one.
type stagings struct {
	urls []string
	open []*postgres.Staging
}

// stage returns the URL that leads to a database's staging schema.
func (s *stagings) stage(ctx context.Context, url string) (string, error) {
	if i := slices.Index(s.urls, url); i >= 0 {
		return s.open[i].URL, nil
	}
	staging, err := postgres.Stage(ctx, url)
	if err != nil {
		return "", err
	}
	s.urls, s.open = append(s.urls, url), append(s.open, staging)
	return staging.URL, nil
}

// publish leaves the main database for last, so that no node can find a fleet without its readings.
func (s *stagings) publish(ctx context.Context) error {
	for _, staging := range slices.Backward(s.open) {
		if err := staging.Publish(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *stagings) close() {
	for _, staging := range s.open {
		_ = staging.Close() // all that matters is committed
	}
}

package node

import (
	"context"
	"errors"
	"io"

	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
)

// stores is where a node keeps its state.
type stores struct {
	core      store.Core
	telemetry store.Telemetry
	opened    []io.Closer
}

func (s *stores) open(_ context.Context, config *Config) error {
	core, err := bolt.Open(config.DataDir)
	if err != nil {
		return err
	}
	s.core, s.opened = core, append(s.opened, core)
	readings, err := bolt.OpenReadings(config.DataDir)
	if err != nil {
		return err
	}
	s.telemetry, s.opened = readings, append(s.opened, readings)
	return nil
}

func (s *stores) close() (err error) {
	for _, opened := range s.opened {
		err = errors.Join(err, opened.Close())
	}
	return err
}

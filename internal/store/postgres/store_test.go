package postgres

import (
	"testing"

	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/storetest"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestCore(t *testing.T) {
	t.Parallel()
	server := testbed.Postgres(t)
	storetest.Core(t, func(t *testing.T) *store.Store { return openCore(t, server.NewDatabase(t)).Store })
}

// A node is a store, and the backend beneath it.
type node struct {
	*store.Store
	backend *Backend
}

func openCore(t testing.TB, url string) node {
	t.Helper()
	s, err := Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() }) // it cannot fail
	return node{store.New(s), s}
}

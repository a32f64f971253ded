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
	storetest.Core(t, func(t *testing.T) store.Core { return openCore(t, server.NewDatabase(t)) })
}

func openCore(t testing.TB, url string) *Store {
	t.Helper()
	s, err := Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() }) // it cannot fail
	return s
}

//go:build chaos

package migrate

import (
	"context"
	"testing"

	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/storetest"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// The stores' own suite makes every shape of data, and a migration verifies itself.
func TestWhateverTheStoreSuiteLeavesIsMovedExactly(t *testing.T) {
	server := testbed.Postgres(t)
	storetest.Core(t, func(t *testing.T) *store.Store {
		dir := t.TempDir()
		core := store.New(must(bolt.Open(dir)))
		t.Cleanup(func() {
			check(core.Close())
			if err := Run(context.Background(), Config{DataDir: dir, Postgres: server.NewDatabase(t), Progress: func(Tally) {}}); err != nil {
				t.Error(err)
			}
		})
		return core
	})
}

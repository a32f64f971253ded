package migrate

import (
	"testing"

	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
	"github.com/kingfleet/kingfleet/internal/store/storetest"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestEveryFieldIsKeptAndMoved(t *testing.T) {
	server := testbed.Postgres(t)
	open := func(t *testing.T, url string) storetest.Stores {
		core, telemetry := store.New(must(postgres.Open(t.Context(), url))), must(postgres.OpenReadings(t.Context(), url, nil))
		t.Cleanup(func() { check(core.Close()); check(telemetry.Close()) })
		return storetest.Stores{Core: core, Telemetry: telemetry}
	}

	t.Run("FromAFolder", func(t *testing.T) {
		config := Config{DataDir: t.TempDir(), Postgres: server.NewDatabase(t), Progress: func(Tally) {}}
		core, telemetry := store.New(must(bolt.Open(config.DataDir))), must(bolt.OpenReadings(config.DataDir))
		storetest.EveryField(t, storetest.Stores{Core: core, Telemetry: telemetry}, func() storetest.Stores {
			check(core.Close())
			check(telemetry.Close())
			if err := Run(t.Context(), config); err != nil {
				t.Fatal(err)
			}
			return open(t, config.Postgres)
		})
	})

	t.Run("FromNodeToNode", func(t *testing.T) {
		url := server.NewDatabase(t)
		storetest.EveryField(t, open(t, url), func() storetest.Stores { return open(t, url) })
	})
}

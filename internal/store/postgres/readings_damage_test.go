package postgres

import (
	"fmt"
	"testing"

	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/storetest"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestDamagedTelemetry(t *testing.T) {
	server := testbed.Postgres(t)
	storetest.Damage(t, func(t testing.TB) (store.Telemetry, func(storetest.Stored)) {
		r := openReadings(t, server.NewDatabase(t), nil)
		return r, func(what storetest.Stored) {
			place := map[storetest.Stored][]any{
				storetest.LogEntries:  {"reading_log", "data"},
				storetest.Marks:       {"reading_marks", "data"},
				storetest.Blocks:      {"reading_hours", "data"},
				storetest.Catalogs:    {"reading_heads", "catalog"},
				storetest.RollupParts: {"rollup_parts", "data"},
			}[what]
			if _, err := r.main.pool.Exec(t.Context(), fmt.Sprintf(`UPDATE %[1]s SET %[2]s = set_bit(%[2]s, 0, 1 - get_bit(%[2]s, 0))`, place...)); err != nil {
				t.Fatal(err)
			}
		}
	})
}

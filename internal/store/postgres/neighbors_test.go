package postgres

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// session returns a way to run statements on one connection, as another program would.
func session(t *testing.T, url string) func(statements string) {
	conn, err := pgx.Connect(t.Context(), url)
	ok(t, err)
	t.Cleanup(func() { conn.Close(t.Context()) })
	return func(statements string) {
		t.Helper()
		_, err := conn.Exec(t.Context(), statements)
		ok(t, err)
	}
}

func TestNeighbors(t *testing.T) {
	server := testbed.Postgres(t)
	noon := time.Date(2020, time.July, 1, 12, 0, 0, 0, time.UTC)
	fold := func(t *testing.T, r *Readings, at time.Time) {
		t.Helper()
		ok(t, r.AppendReadings(t.Context(), 0, []reading.Reading{{Time: at, ReceivedAt: at}}))
		ok(t, r.SealReadings(t.Context(), 0, at.AddDate(0, 0, 2)))
	}

	t.Run("DumpHoldsUpOnlyRetention", func(t *testing.T) {
		url := server.NewDatabase(t)
		r, dump := openReadings(t, url, nil), session(t, url)
		fold(t, r, noon)
		dump(`BEGIN; LOCK reading_blocks IN ACCESS SHARE MODE`) // as pg_dump does
		next := noon.AddDate(0, 0, 1)
		fold(t, r, next)
		if err := r.PruneReadings(t.Context(), 0, next); !hasCode(err, lockNotAvailable) {
			t.Errorf("pruning gave %v; want it to give way, as queries wait behind it", err)
		}
		dump(`COMMIT`)
		testbed.Eventually(t, "retention to go on", func() bool { return r.PruneReadings(t.Context(), 0, next) == nil })
		var partitions int
		ok(t, r.main.pool.QueryRow(t.Context(), `SELECT count(*) FROM pg_partition_tree('reading_blocks') WHERE isleaf`).Scan(&partitions))
		if latest, err := r.LatestReading(t.Context(), 0, 0); partitions != 1 || !latest.Time.Equal(next) {
			t.Errorf("%d partitions are left, and the latest reading is %v (%v)", partitions, latest, err)
		}
	})

	t.Run("UpgradeGivesWayToADump", func(t *testing.T) {
		url := server.NewDatabase(t)
		s, err := Open(t.Context(), url)
		ok(t, err)
		defer s.Close()
		dump := session(t, url)
		dump(`DELETE FROM cluster_schema_versions WHERE version_id = 3; ALTER TABLE nodes DROP settings; ALTER TABLE adopted_copy DROP timeline`)
		dump(`BEGIN; LOCK nodes IN ACCESS SHARE MODE`)
		if err := migrate(t.Context(), s.pool, "cluster"); !errors.Is(err, ErrBusy) {
			t.Errorf("the upgrade gave %v; want it to give way, as other nodes wait behind it", err)
		}
		dump(`COMMIT`)
		testbed.Eventually(t, "the upgrade", func() bool { return migrate(t.Context(), s.pool, "cluster") == nil })
		ok(t, s.CheckIn(t.Context(), Peer{Name: "a"}))
	})

	t.Run("UnitStaysWhereItsReadingsAre", func(t *testing.T) {
		type placed = map[fleet.ScaleUnit]string
		main, own, other := server.NewDatabase(t), server.NewDatabase(t), server.NewDatabase(t)
		fold(t, openReadings(t, main, placed{1: own}), noon)
		for fix, units := range map[string]placed{
			"leave out --unit-database 0":  {0: own, 1: own},
			"give --unit-database 1=URL":   nil,
			"or a restored copy of it":     {1: other},
			"unit 1 has a database of its": {1: main},
		} {
			if _, err := OpenReadings(t.Context(), main, units); !errors.Is(err, errMisplaced) || !strings.Contains(err.Error(), fix) {
				t.Errorf("got %v, want a refusal with %q", err, fix)
			}
		}
		openReadings(t, main, placed{0: main + "&application_name=alias", 1: own + "&application_name=alias", 2: other})

		session(t, main)(`UPDATE placement SET units = units - '1'`)
		_, err := OpenReadings(t.Context(), main, placed{0: own, 2: other})
		_, statement, _ := strings.Cut(err.Error(), "run ")
		session(t, main)(strings.TrimSuffix(statement, " there"))
		openReadings(t, main, placed{0: own, 1: other, 2: other})
	})

	t.Run("SettingsPassPgBouncer", func(t *testing.T) {
		url := server.NewDatabase(t)
		s, err := Open(t.Context(), strings.Replace(url, server.Addr, server.PgBouncer(t), 1)+"&synchronous_commit=off")
		ok(t, err)
		defer s.Close()
		for name, want := range map[string]string{"enable_seqscan": "off", "idle_in_transaction_session_timeout": pauseTimeout, "synchronous_commit": "on"} {
			var got string
			if err := s.changes.QueryRow(t.Context(), "SHOW "+name).Scan(&got); got != want {
				t.Errorf("%s is %q (%v), want %s", name, got, err, want)
			}
		}
	})
}

func TestPrimaryIsWatched(t *testing.T) {
	primary := testbed.Postgres(t)
	url := primary.NewDatabase(t)
	s, err := Open(t.Context(), url)
	ok(t, err)
	defer s.Close()
	await := func(what string, want error) {
		t.Helper()
		testbed.Eventually(t, what, func() bool { _, err := s.CheckPrimary(t.Context()); return errors.Is(err, want) })
	}

	primary.Stop()
	ok(t, primary.Start())
	await("a restart to pass for what it is", nil)

	admin := session(t, primary.URL("postgres"))
	admin(`SET default_transaction_read_only = off`)
	admin(`ALTER SYSTEM SET default_transaction_read_only = on`)
	admin(`SELECT pg_reload_conf()`)
	await("a read-only server to be noticed", ErrReadOnly)
	if _, err := s.Claims(t.Context()); err == nil {
		t.Error("a read-only server confirms slots, which keeps a node ready")
	}
	admin(`ALTER SYSTEM RESET ALL`)
	admin(`SELECT pg_reload_conf()`)
	await("it to be used again", nil)

	// A disk that goes back to a snapshot stays on its timeline.
	snapshot := primary.Standby(t)
	snapshot.Stop()
	admin(`CREATE TABLE lost (); SELECT pg_switch_wal()`)
	admin(`DROP TABLE lost; SELECT pg_switch_wal()`)
	await("the later writes to be seen", nil)
	primary.Stop()
	snapshot.Addr = primary.Addr
	snapshot.StartAlone(t)
	await("the loss to be noticed", ErrFailedOver)
	testbed.Eventually(t, "writes to be refused", func() bool { return errors.Is(store.New(s).SkipSeqs(t.Context(), 1), ErrFailedOver) })
}

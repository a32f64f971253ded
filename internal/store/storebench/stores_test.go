package storebench

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// A subject is a store under measurement.
type subject struct {
	store.Telemetry

	// vacuum does what the store would have done by itself in a real day.
	vacuum func()

	// size returns the bytes in the files of sealed readings and of logs, free space and indexes included.
	size func() (sealed, log int64)
}

func onEachStore(b *testing.B, measure func(*testing.B, subject)) {
	b.Run("bbolt", func(b *testing.B) { measure(b, openBolt(b)) })
	b.Run("PostgreSQL", func(b *testing.B) { measure(b, openPostgres(b)) })
}

func openBolt(b *testing.B) subject {
	dir := b.TempDir()
	readings, err := bolt.OpenReadings(dir)
	check(b, err)
	b.Cleanup(func() { check(b, readings.Close()) })
	return subject{readings, func() {}, func() (sealed, log int64) {
		paths, err := filepath.Glob(filepath.Join(dir, "readings", "unit-*.db"))
		check(b, err)
		for _, path := range paths {
			file, err := os.Stat(path)
			check(b, err)
			if strings.HasSuffix(path, "-log.db") {
				log += file.Size()
			} else {
				sealed += file.Size()
			}
		}
		return sealed, log
	}}
}

func openPostgres(b *testing.B) subject {
	url := testbed.Postgres(b).NewDatabase(b)
	readings, err := postgres.OpenReadings(b.Context(), url, nil)
	check(b, err)
	b.Cleanup(func() { check(b, readings.Close()) })
	conn, err := pgx.Connect(b.Context(), url)
	check(b, err)
	b.Cleanup(func() { conn.Close(b.Context()) })
	vacuum := func() {
		_, err := conn.Exec(b.Context(), `VACUUM ANALYZE reading_log, reading_marks, reading_hours, reading_heads`)
		check(b, err)
	}
	return subject{readings, vacuum, func() (sealed, log int64) {
		check(b, conn.QueryRow(b.Context(), `
			SELECT pg_total_relation_size('reading_hours') + sum(pg_total_relation_size(relid)), pg_total_relation_size('reading_log')
			FROM pg_partition_tree('reading_blocks')`).Scan(&sealed, &log))
		return sealed, log
	}}
}

// A bulk append is for filling a store. A live one is about a tenth of a second of a scale unit's readings.
const bulk, live = 1 << 16, 8

// record appends the town's readings for some time, in batches of a size, and returns their number.
func (s subject) record(b *testing.B, t *town, span time.Duration, batchSize int) (count int) {
	pending := make(map[fleet.ScaleUnit][]reading.Reading)
	for range span / stride {
		for unit, readings := range t.step() {
			pending[unit] = append(pending[unit], readings...)
			count += len(readings)
		}
	}
	for unit, readings := range pending {
		for batch := range slices.Chunk(readings, batchSize) {
			check(b, s.AppendReadings(b.Context(), unit, batch))
		}
	}
	return count
}

// seal seals what is due at a time, and drops the marks that rollups would have cleared.
func (s subject) seal(b *testing.B, t *town, now time.Time) {
	for unit := range t.units() {
		check(b, s.SealReadings(b.Context(), unit, now))
		marks, err := s.Marks(b.Context(), unit)
		check(b, err)
		marks.Seconds.Clear()
		check(b, s.SettleMarks(b.Context(), unit, marks))
	}
}

func check(b *testing.B, err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

package postgres

import (
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/storetest"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func openReadings(t testing.TB, url string, unitURLs map[fleet.ScaleUnit]string) *Readings {
	t.Helper()
	r, err := OpenReadings(t.Context(), url, unitURLs)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

func TestTelemetry(t *testing.T) {
	server := testbed.Postgres(t)
	storetest.Telemetry(t, func(t testing.TB) store.Telemetry { return openReadings(t, server.NewDatabase(t), nil) })
}

func TestUnitWhoseDatabaseIsDownFailsAloneAndResumes(t *testing.T) {
	main, other := testbed.Postgres(t), testbed.Postgres(t)
	placed := map[fleet.ScaleUnit]string{1: other.NewDatabase(t)}
	other.Stop()
	r := openReadings(t, main.NewDatabase(t), placed)
	batch := []reading.Reading{{Device: 7, Time: time.Now(), ReceivedAt: time.Now()}}

	if err := r.AppendReadings(t.Context(), 1, batch); err == nil {
		t.Error("a reading was acknowledged with its database down")
	}
	if err := r.AppendReadings(t.Context(), 0, batch); err != nil {
		t.Errorf("another unit failed too: %v", err)
	}
	if err := other.Start(); err != nil {
		t.Fatal(err)
	}
	if err := r.AppendReadings(t.Context(), 1, batch); err != nil {
		t.Fatalf("the unit did not resume: %v", err)
	}
	if _, err := openReadings(t, placed[1], nil).LatestReading(t.Context(), 1, 7); err != nil {
		t.Errorf("the reading is not in the unit's own database: %v", err)
	}
}

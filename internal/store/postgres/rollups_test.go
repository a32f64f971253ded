package postgres

import (
	"errors"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestFormerHousekeeperCannotOverwriteARollup(t *testing.T) {
	url := testbed.Postgres(t).NewDatabase(t)
	core, err := Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer core.Close()
	readings := openReadings(t, url, nil)
	for epoch, node := range []string{"a", "b"} {
		if _, err := store.New(core).ClaimSlots(t.Context(), node, []fleet.Lease{{Slot: fleet.HousekeepingSlot, Epoch: uint64(epoch)}}); err != nil {
			t.Fatal(err)
		}
	}

	// Each housekeeper counts as many devices as its epoch.
	save := func(epoch uint64) error {
		rollup := reading.Rollup{Scope: reading.FleetScope, Start: time.Unix(900, 0), End: time.Unix(1800, 0), Tally: reading.Tally{Devices: int64(epoch)}}
		return readings.SaveRollups(t.Context(), store.RollupBatch{Rollups: []reading.Rollup{rollup}, Lease: &fleet.Lease{Slot: fleet.HousekeepingSlot, Epoch: epoch}})
	}
	if present, former := save(2), save(1); present != nil || !errors.Is(former, store.ErrFenced) {
		t.Fatalf("the present housekeeper got %v, and the former %v", present, former)
	}
	if saved, err := readings.Rollups(t.Context(), store.RollupQuery{Scope: reading.FleetScope}); len(saved) != 1 || saved[0].Devices != 2 {
		t.Errorf("the rollups are %v (%v), want the present housekeeper's", saved, err)
	}
}

// Package migrate moves a single machine's data, whole, into PostgreSQL.
//
// Each kind of data is copied to a staging schema, read back and compared. Only
// then do the tables take their place, so a failure leaves the database as good
// as empty. The data folder keeps all that it had.
package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
)

// Config says what to move where.
type Config struct {
	DataDir       string
	Postgres      string
	UnitDatabases map[fleet.ScaleUnit]string

	// Progress is told of each kind of data once it is verified.
	Progress func(Tally)
}

// A Tally says how many of a kind of data were moved.
type Tally struct {
	Kind  string `json:"kind"`
	Count int    `json:"count"`
}

// Run moves the data. No server may be running on either side.
func Run(ctx context.Context, config Config) error {
	inventory, err := bolt.Inventory(config.DataDir)
	if err != nil {
		return err
	}
	var databases stagings
	defer databases.close()

	staged := config
	if staged.Postgres, err = databases.stage(ctx, config.Postgres); err != nil {
		return err
	}
	staged.UnitDatabases = make(map[fleet.ScaleUnit]string)
	for unit, url := range config.UnitDatabases {
		if staged.UnitDatabases[unit], err = databases.stage(ctx, url); err != nil {
			return fmt.Errorf("scale unit %d: %w", unit, err)
		}
	}
	if err := fill(ctx, staged, inventory); err != nil {
		return fmt.Errorf("%w; the data folder is intact, and it is safe to migrate again", err)
	}
	return databases.publish(ctx)
}

func fill(ctx context.Context, config Config, inventory []bolt.Item) error {
	folder, err := bolt.Open(config.DataDir)
	if err != nil {
		return err
	}
	from := store.New(folder)
	defer from.Close()
	fromReadings, err := bolt.OpenReadings(config.DataDir)
	if err != nil {
		return err
	}
	defer fromReadings.Close()
	to, err := postgres.Open(ctx, config.Postgres)
	if err != nil {
		return err
	}
	defer to.Close()
	toReadings, err := postgres.OpenReadings(ctx, config.Postgres, config.UnitDatabases)
	if err != nil {
		return err
	}
	defer toReadings.Close()

	units := 0
	if err := devicesIn(from)(ctx, func(d device.Device) error {
		units = max(units, int(d.ScaleUnit)+1)
		return nil
	}); err != nil {
		return err
	}
	kinds := slices.Concat(coreKinds(from, to), telemetryKinds(fromReadings, toReadings, units))
	filled := slices.DeleteFunc(inventory, func(item bolt.Item) bool { return item.Empty })
	if unknown := uncovered(filled, kinds); len(unknown) > 0 {
		return fmt.Errorf("this kingfleet does not know how to move %s; use the version that wrote the data folder", strings.Join(unknown, ", "))
	}
	return each(kinds, func(k kind) error {
		count, err := k.move(ctx)
		if err == nil {
			config.Progress(Tally{k.name, count})
		}
		return err
	})
}

// uncovered names the items that no kind accounts for.
func uncovered(inventory []bolt.Item, kinds []kind) (names []string) {
	covered := slices.Clone(notMoved)
	for _, t := range store.Tables {
		if t.Transient {
			covered = append(covered, bolt.ItemsOf(t)...)
		}
	}
	for _, k := range kinds {
		covered = append(covered, k.covers...)
	}
	for _, item := range inventory {
		if !slices.Contains(covered, item.Name) {
			names = append(names, item.Name)
		}
	}
	return names
}

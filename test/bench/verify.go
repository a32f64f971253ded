package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
)

// verify checks that all that a crowd had acknowledged is stored. It stops the server.
func (k *kingfleet) verify(ctx context.Context, c *crowd) error {
	for _, sent := range k.sheds {
		stored, err := api.Get[api.Command](ctx, k.api, api.Path("/commands", sent.ID))
		if err != nil {
			return err
		}
		if got := stored.Counts[command.Succeeded]; got != c.devices {
			return fmt.Errorf("%d replies to a broadcast were acknowledged, but %d are stored", c.devices, got)
		}
	}

	k.kill()
	stored, err := k.countReadings(ctx, c.devices)
	if acknowledged := c.readings.count.Load(); err == nil && stored != acknowledged {
		err = fmt.Errorf("%d readings were acknowledged, but %d are stored", acknowledged, stored)
	}
	return err
}

// countReadings goes to the store, since to ask the API about each of millions of devices would take hours.
func (k *kingfleet) countReadings(ctx context.Context, devices int) (count int64, err error) {
	err = k.eachScaleUnit(ctx, devices, func(readings store.Readings, unit fleet.ScaleUnit) error {
		return readings.ScanReadings(ctx, store.ReadingScan{Unit: unit}, func(ofDevice []reading.Reading) error {
			count += int64(len(ofDevice))
			return nil
		})
	})
	return count, err
}

func (k *kingfleet) countSealings(ctx context.Context, devices int) (count int64, err error) {
	err = k.eachScaleUnit(ctx, devices, func(readings store.Readings, unit fleet.ScaleUnit) error {
		end, err := readings.FollowReadings(ctx, store.ReadingFollow{Unit: unit, From: time.Now()}, func([]reading.Reading) {})
		count += end.Seals
		return err
	})
	return count, err
}

// eachScaleUnit opens the readings of a stopped server.
func (k *kingfleet) eachScaleUnit(ctx context.Context, devices int, visit func(store.Readings, fleet.ScaleUnit) error) (err error) {
	var readings interface {
		store.Readings
		io.Closer
	}
	if url := k.flag("--postgres"); url != "" {
		readings, err = postgres.OpenReadings(ctx, url, nil)
	} else {
		readings, err = bolt.OpenReadings(k.flag("--data-dir"))
	}
	if err != nil {
		return err
	}
	defer readings.Close()
	last := fleet.ScaleUnit(devices/device.DefaultScaleUnitSize + 1) // gateways take numbers too
	for unit := fleet.ScaleUnit(0); unit <= last && err == nil; unit++ {
		err = visit(readings, unit)
	}
	return err
}

func (k *kingfleet) flag(name string) string {
	if i := slices.Index(k.args, name); i >= 0 {
		return k.args[i+1]
	}
	return ""
}

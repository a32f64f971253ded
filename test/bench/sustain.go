package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

type sustainBench struct {
	Devices   int           `default:"2500000"`
	PerSecond int           `default:"4200" help:"Readings a second."`
	For       time.Duration `default:"17m" help:"Over 15 minutes, so that a window closes and is rolled up."`
	Postgres  bool
}

func (b *sustainBench) Run(ctx context.Context, r *rig) error {
	server, err := r.kingfleetOn(b.Postgres)
	if err != nil {
		return err
	}
	logins, err := server.enrollAndRestart(ctx, b.Devices, devicesPerGateway)
	if err != nil {
		return err
	}
	c, err := gather(server.endpoint, logins)
	if err != nil {
		return err
	}
	defer c.disperse()
	shed := func() error { return server.shed(ctx) }
	idle, err := c.medianBroadcast(ctx, shed)
	if err != nil {
		return err
	}

	var reporting errgroup.Group
	load, stopLoad := context.WithCancel(ctx)
	defer stopLoad()
	began := time.Now()
	reporting.Go(func() error { return c.report(load, b.PerSecond) })
	var memory []float64
	arrivals, err := c.probe(ctx, b.For, func() error {
		used, err := server.memoryKiB()
		memory = append(memory, used)
		return errors.Join(err, server.send(ctx, command.ReportState, directLogin(rand.N(b.Devices)).id))
	})
	if err != nil {
		return err
	}
	rate := float64(c.readings.count.Load()) / time.Since(began).Seconds()
	loaded, err := c.medianBroadcast(ctx, shed)
	stopLoad()
	if err := errors.Join(err, reporting.Wait(), c.awaitReadings(ctx)); err != nil {
		return err
	}

	rollups, err := api.Collect(api.List[struct{}](ctx, server.api, "/rollups", url.Values{}), 0)
	if err != nil {
		return err
	}
	server.kill()
	sealings, err := server.countSealings(ctx, b.Devices) // before a restart can add any
	if err != nil {
		return err
	}
	if b.For > reading.DefaultRollupWindow && (len(rollups) == 0 || sealings == 0) {
		return fmt.Errorf("the run took in %d rollups and %d sealings, and needs both", len(rollups), sealings)
	}
	if err := server.start(); err != nil {
		return err
	}
	if err := server.verify(ctx, c); err != nil {
		return err
	}
	third := len(memory) / 3
	return printTable(fmt.Sprintf("%d devices behind gateways, reporting for %v, on %s", b.Devices, b.For, storeName(b.Postgres)),
		fmt.Sprintf("Readings acknowledged a second\t%.0f", rate),
		fmt.Sprintf("Windows rolled up; sealings\t%d; %d", len(rollups), sealings),
		fmt.Sprintf("Most memory in each third of the run, MiB\t%.0f, %.0f, %.0f",
			slices.Max(memory[:third])/1024, slices.Max(memory[third:2*third])/1024, slices.Max(memory[2*third:])/1024),
		"A command's arrival: median, p99, worst\t"+spread(arrivals),
		fmt.Sprintf("Broadcast, idle and under load; median of 3\t%.1f s, %.1f s (%.2f ×)", idle.Seconds(), loaded.Seconds(), loaded.Seconds()/idle.Seconds()))
}

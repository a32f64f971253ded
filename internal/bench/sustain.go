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
	logins, err := server.enroll(ctx, b.Devices, devicesPerGateway)
	if err == nil {
		_, err = server.crash() // sheds what the import left in memory
	}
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
	arrivals, memory, err := b.probe(ctx, server, c)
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
	if _, err := server.crash(); err != nil {
		return err
	}
	if err := server.verify(ctx, c); err != nil {
		return err
	}
	third := len(memory) / 3
	return printTable(fmt.Sprintf("%d devices behind gateways, reporting for %v; PostgreSQL: %v", b.Devices, b.For, b.Postgres),
		fmt.Sprintf("Readings acknowledged a second\t%.0f", rate),
		fmt.Sprintf("Windows rolled up\t%d", len(rollups)),
		fmt.Sprintf("Most memory in each third of the run, MiB\t%.0f, %.0f, %.0f",
			slices.Max(memory[:third])/1024, slices.Max(memory[third:2*third])/1024, slices.Max(memory[2*third:])/1024),
		"A command's arrival: median, p99, worst\t"+spread(arrivals),
		fmt.Sprintf("Broadcast, idle and under load; median of 3\t%.1f s, %.1f s (%.2f ×)", idle.Seconds(), loaded.Seconds(), loaded.Seconds()/idle.Seconds()))
}

// probe times commands to random devices, from the API call to their arrival, and samples the server's memory.
func (b *sustainBench) probe(ctx context.Context, server *kingfleet, c *crowd) (arrivals []time.Duration, memory []float64, err error) {
	for tick, end := time.Tick(probeTick), time.Now().Add(b.For); time.Now().Before(end); <-tick {
		took, err := c.timeArrival(ctx, server, directLogin(rand.N(b.Devices)).id)
		if err != nil {
			return nil, nil, err
		}
		used, err := server.memoryKiB()
		if err != nil {
			return nil, nil, err
		}
		arrivals, memory = append(arrivals, took), append(memory, used)
	}
	return arrivals, memory, nil
}

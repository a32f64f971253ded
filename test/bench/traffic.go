package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

type trafficBench struct {
	Devices   int           `default:"9000"`
	PerSecond int           `default:"4200" help:"Readings a second."`
	For       time.Duration `default:"1m"`
}

func (b *trafficBench) Run(ctx context.Context, r *rig) error {
	cluster, err := r.cluster("a", "b", "c")
	if err != nil {
		return err
	}
	logins, err := cluster.enroll(ctx, b.Devices)
	if err != nil {
		return err
	}
	// As behind a load balancer, two in three devices reach a node that must relay them.
	c, err := gatherBy(func() endpoint { return cluster.anyNode().endpoint }, logins)
	if err != nil {
		return err
	}
	defer c.disperse()
	c.timeReadings()

	var reporting errgroup.Group
	load, stopLoad := context.WithTimeout(ctx, b.For)
	defer stopLoad()
	reporting.Go(func() error { return c.report(load, b.PerSecond) })
	arrivals, err := c.probe(ctx, b.For, func() error {
		device := logins[rand.N(len(logins))].id
		return cluster.stranger(device).send(ctx, command.ReportState, device)
	})
	if err != nil {
		return err
	}
	if err := errors.Join(reporting.Wait(), c.awaitReadings(ctx), cluster.anyNode().verify(ctx, c)); err != nil {
		return err
	}
	return printTable(fmt.Sprintf("Three nodes, and %d devices that connect to any of them, for %v", b.Devices, b.For),
		fmt.Sprintf("Readings stored a second\t%.0f", float64(c.readings.count.Load())/b.For.Seconds()),
		"A reading's PUBACK: median, p99, worst\t"+spread(c.readingWaits.all()),
		"A command's arrival from another node: median, p99, worst\t"+spread(arrivals))
}

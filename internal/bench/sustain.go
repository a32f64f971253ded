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
	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	reportTick  = 10 * time.Millisecond
	probeTick   = 100 * time.Millisecond
	verifyLinks = 5 // asking the API for each of millions of devices would take hours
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
	idle, err := c.timeBroadcast(ctx, shed)
	if err != nil {
		return err
	}

	var reporting errgroup.Group
	var sent []int
	load, stopLoad := context.WithCancel(ctx)
	defer stopLoad()
	began := time.Now()
	reporting.Go(func() (err error) { sent, err = b.report(load, c); return err })
	arrivals, memory, err := b.probe(ctx, server, c)
	if err != nil {
		return err
	}
	rate := float64(c.readings.count.Load()) / time.Since(began).Seconds()
	loaded, err := c.timeBroadcast(ctx, shed)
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
	if err := verifySample(ctx, server, c, sent); err != nil {
		return err
	}
	third := len(memory) / 3
	return printTable(fmt.Sprintf("%d devices behind gateways, reporting for %v; PostgreSQL: %v", b.Devices, b.For, b.Postgres),
		fmt.Sprintf("Readings acknowledged a second\t%.0f", rate),
		fmt.Sprintf("Windows rolled up\t%d", len(rollups)),
		fmt.Sprintf("Most memory in each third of the run, MiB\t%.0f, %.0f, %.0f",
			slices.Max(memory[:third])/1024, slices.Max(memory[third:2*third])/1024, slices.Max(memory[2*third:])/1024),
		fmt.Sprintf("A command's arrival: median, p99, worst\t%.1f ms, %.1f ms, %.0f ms",
			milliseconds(median(arrivals)), milliseconds(percentile(arrivals, 99)), milliseconds(slices.Max(arrivals))),
		fmt.Sprintf("Broadcast, idle and under load\t%.1f s, %.1f s (%.2f ×)", idle.Seconds(), loaded.Seconds(), loaded.Seconds()/idle.Seconds()))
}

// report has the devices report in turn, across all scale units, and returns how many readings each link sent.
func (b *sustainBench) report(ctx context.Context, c *crowd) (sent []int, err error) {
	sent = make([]int, len(c.links))
	order := rand.Perm(len(c.links))
	began, total := time.Now(), 0
	for tick := time.Tick(reportTick); ctx.Err() == nil; <-tick {
		for ; float64(total) < time.Since(began).Seconds()*float64(b.PerSecond); total++ {
			i := order[total%len(order)]
			k := c.links[i]
			if err := k.report(k.devices[sent[i]%len(k.devices)], c); err != nil {
				return nil, err
			}
			sent[i]++
		}
	}
	return sent, nil
}

// probe times commands to random devices, from the API call to their arrival, and samples the server's memory.
func (b *sustainBench) probe(ctx context.Context, server *kingfleet, c *crowd) (arrivals []time.Duration, memory []float64, err error) {
	for tick, end := time.Tick(probeTick), time.Now().Add(b.For); time.Now().Before(end); <-tick {
		commands, replies, began := c.commands.count.Load(), c.replies.count.Load(), time.Now()
		target := fleet.Target{Device: new(directLogin(rand.N(b.Devices)).id)}
		if _, err := server.api.Send(ctx, fleet.CommandRequest{Name: fleet.ReportState, Target: target}, ""); err != nil {
			return nil, nil, err
		}
		if err := c.commands.await(ctx, commands+1); err != nil {
			return nil, nil, err
		}
		arrivals = append(arrivals, time.Since(began))
		used, err := server.memoryKiB()
		if err := errors.Join(err, c.replies.await(ctx, replies+1)); err != nil {
			return nil, nil, err
		}
		memory = append(memory, used)
	}
	return arrivals, memory, nil
}

// verifySample checks every reply, and the readings of a few gateways.
func verifySample(ctx context.Context, server *kingfleet, c *crowd, sent []int) error {
	sample := &crowd{devices: c.devices}
	for _, i := range rand.Perm(len(c.links))[:min(verifyLinks, len(c.links))] {
		sample.links = append(sample.links, c.links[i])
		sample.readings.count.Add(int64(sent[i]))
	}
	return server.verify(ctx, sample)
}

package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// devicesPerGateway keeps 2,500,000 devices within one process's open files.
const devicesPerGateway = 1000

type fleetBench struct {
	Devices []int `default:"10000,250000,2500000"`
}

func (b *fleetBench) Run(ctx context.Context, r *rig) error {
	rows := []string{"Devices\tImport\tSlowest accept\tBroadcast\tFor each device\tReady after SIGKILL\tBytes an enrolled device\tBytes a connected one"}
	for _, size := range b.Devices {
		row, err := measureFleet(ctx, r, size)
		if r.reset(); err != nil {
			return err
		}
		progress("%s", row)
		rows = append(rows, row)
	}
	return printTable(fmt.Sprintf("A fleet behind gateways of %d devices, on bbolt; median of 3 broadcasts", devicesPerGateway), rows...)
}

func measureFleet(ctx context.Context, r *rig, size int) (row string, err error) {
	server, err := r.kingfleet()
	if err != nil {
		return "", err
	}
	empty, err := server.memoryKiB()
	if err != nil {
		return "", err
	}
	began := time.Now()
	logins, err := server.enroll(ctx, size, devicesPerGateway)
	if err != nil {
		return "", err
	}
	imported := time.Since(began)

	// A fresh process holds the fleet without what the import left behind.
	restart, err := server.crash()
	if err != nil {
		return "", err
	}
	enrolled, err := server.memoryKiB()
	if err != nil {
		return "", err
	}
	c, err := gather(server.endpoint, logins)
	if err != nil {
		return "", err
	}
	defer c.disperse()

	var accepts []time.Duration
	broadcast, err := c.medianBroadcast(ctx, func() error {
		defer func(began time.Time) { accepts = append(accepts, time.Since(began)) }(time.Now())
		return server.shed(ctx)
	})
	if err != nil {
		return "", err
	}
	connected, err := server.memoryKiB()
	if err != nil {
		return "", err
	}
	again, err := server.crash()
	if err != nil {
		return "", err
	}

	bytesEach := func(kib float64) float64 { return (kib - empty) * 1024 / float64(size) }
	return fmt.Sprintf("%d\t%.1f s\t%.1f ms\t%.2f s\t%.1f µs\t%.1f s\t%.0f\t%.0f",
		size, imported.Seconds(), milliseconds(slices.Max(accepts)), broadcast.Seconds(), milliseconds(broadcast)*1000/float64(size),
		max(restart, again).Seconds(), bytesEach(enrolled), bytesEach(connected)), server.verify(ctx, c)
}

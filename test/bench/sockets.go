package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

type socketsBench struct {
	Devices int `default:"54000" help:"Each node, and each of three generators, holds a third of these sockets."`
}

func (b *socketsBench) Run(ctx context.Context, r *rig) error {
	cluster, err := r.cluster("a", "b", "c")
	if err != nil {
		return err
	}
	entry := cluster.nodes["a"]
	if _, err := cluster.enroll(ctx, b.Devices); err != nil {
		return err
	}

	// One process cannot hold all the devices' ends, so each node gets a generator of its own.
	var generators []*bufio.Scanner
	for _, owned := range cluster.ranges {
		cmd := exec.Command(os.Args[0], "--program", r.program, "crowd", cluster.nodes[owned.Name].addr, fmt.Sprint(b.Devices), fmt.Sprint(owned.FirstSlot), fmt.Sprint(owned.LastSlot))
		lines, output := io.Pipe()
		cmd.Stdout = output
		generator, err := r.start(cmd, func() bool { return true })
		if err != nil {
			return err
		}
		go func() { <-generator.exited; _ = output.Close() }()
		generators = append(generators, bufio.NewScanner(lines))
	}
	awaitAll := func() error {
		for _, generator := range generators {
			if !generator.Scan() {
				return io.ErrUnexpectedEOF
			}
		}
		return nil
	}
	if err := awaitAll(); err != nil {
		return err
	}

	times := make([]time.Duration, 3)
	for i := range times {
		time.Sleep(3 * settleTime)
		began := time.Now()
		if err := entry.shed(ctx); err != nil {
			return err
		}
		if err := awaitAll(); err != nil {
			return err
		}
		times[i] = time.Since(began)
	}
	if err := entry.verify(ctx, &crowd{devices: b.Devices}); err != nil {
		return err
	}
	return printTable("Three nodes, PostgreSQL and ZooKeeper; median of 3",
		fmt.Sprintf("Broadcast to %d direct sockets\t%.2f s", b.Devices, median(times).Seconds()))
}

// crowdCommand plays the devices of one range of slots. It prints a line when they
// are connected, and another each time that all have had a reply acknowledged.
type crowdCommand struct {
	Addr    string     `arg:""`
	Devices int        `arg:""`
	First   fleet.Slot `arg:""`
	Last    fleet.Slot `arg:""`
}

func (b *crowdCommand) Run(ctx context.Context) error {
	var logins []login
	for i := range b.Devices {
		if l := directLogin(i); b.First <= fleet.SlotOf(l.id) && fleet.SlotOf(l.id) <= b.Last {
			logins = append(logins, l)
		}
	}
	c, err := gather(endpoint{addr: b.Addr}, logins)
	for round := int64(1); err == nil; round++ {
		fmt.Println("ready")
		err = c.replies.await(ctx, round*int64(c.devices))
	}
	return err
}

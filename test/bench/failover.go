package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

const redialPause = 10 * time.Millisecond

type failoverBench struct {
	Rounds int `default:"3"`
}

func (b *failoverBench) Run(ctx context.Context, r *rig) error {
	cluster, err := r.cluster("a", "b", "c")
	if err != nil {
		return err
	}
	logins, err := cluster.enroll(ctx, b.Rounds)
	if err != nil {
		return err
	}
	rows := []string{"Signal\tEach round"}
	for _, signal := range []os.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		row := signal.String()
		for round := range b.Rounds {
			took, err := cluster.failOver(ctx, logins[round], signal)
			if err != nil {
				return err
			}
			row += fmt.Sprintf("\t%.2f s", took.Seconds())
		}
		rows = append(rows, row)
	}
	return printTable("From a signal to a device's node, to that device's stored reply on another; session timeout 6 s", rows...)
}

// failOver stops a device's node, times the return of its service, and starts the node again.
func (c *cluster) failOver(ctx context.Context, device login, signal os.Signal) (time.Duration, error) {
	if err := c.rebalance(ctx); err != nil {
		return 0, err
	}
	owner, other := c.owner(device.id), c.stranger(device.id)
	began := time.Now()
	if err := owner.Process.Signal(signal); err != nil {
		return 0, err
	}
	<-owner.exited

	back, err := gather(other.endpoint, []login{device})
	for ; err != nil && time.Since(began) < patience; back, err = gather(other.endpoint, []login{device}) {
		time.Sleep(redialPause)
	}
	if err != nil {
		return 0, err
	}
	defer back.disperse()
	_, err = back.timeBroadcast(ctx, func() error { return other.send(ctx, command.ReportState, device.id) })
	return time.Since(began), errors.Join(err, owner.start())
}

package main

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// stuffing is enough commands of 16 KB to fill the largest send buffer that Linux gives by default.
const stuffing = 400

type stalledBench struct {
	Devices int `default:"10000"`
	Stalled int `default:"100" help:"How many of them stop reading."`
	Rounds  int `default:"5"`
}

func (b *stalledBench) Run(ctx context.Context, r *rig) error {
	server, err := r.kingfleet()
	if err != nil {
		return err
	}
	logins, err := server.enroll(ctx, b.Devices, 0)
	if err != nil {
		return err
	}
	c, err := gather(server.endpoint, logins[b.Stalled:])
	if err != nil {
		return err
	}
	defer c.disperse()
	if err := stuff(ctx, server, logins[:b.Stalled]); err != nil {
		return err
	}

	var alone, beside []time.Duration
	shed := func() error { return server.shed(ctx) }
	for range b.Rounds {
		took, err := c.medianBroadcast(ctx, shed)
		if err != nil {
			return err
		}
		alone = append(alone, took)
		if took, err = whileStalled(ctx, server, logins[:b.Stalled], func() (time.Duration, error) { return c.medianBroadcast(ctx, shed) }); err != nil {
			return err
		}
		beside = append(beside, took)
	}
	if err := server.verify(ctx, c); err != nil {
		return err
	}
	return printTable(fmt.Sprintf("Broadcast to %d healthy devices; median of %d alternating rounds", c.devices, b.Rounds),
		fmt.Sprintf("Alone\t%.0f ms", milliseconds(median(alone))),
		fmt.Sprintf("Beside %d whose sockets are full\t%.0f ms (%.2f ×)", b.Stalled, milliseconds(median(beside)), median(beside).Seconds()/median(alone).Seconds()))
}

// whileStalled measures beside stalled devices, and then waits for the server to drop them, which shows that their sockets were full.
func whileStalled(ctx context.Context, server *kingfleet, logins []login, measure func() (time.Duration, error)) (time.Duration, error) {
	if err := stall(server, logins); err != nil {
		return 0, err
	}
	took, err := measure()
	if err != nil {
		return 0, err
	}
	offline, err := server.countOffline(ctx)
	if offline > 0 {
		return 0, fmt.Errorf("%d stalled devices were dropped before the broadcasts ended", offline)
	}
	for began := time.Now(); err == nil && offline < len(logins); offline, err = server.countOffline(ctx) {
		if time.Since(began) > patience {
			return 0, fmt.Errorf("the server never waited for %d of the stalled devices", len(logins)-offline)
		}
		time.Sleep(settleTime)
	}
	return took, err
}

func (k *kingfleet) countOffline(ctx context.Context) (int, error) {
	preview, err := api.Post[api.Preview](ctx, k.api, "/commands/preview", api.CommandRequest{Name: command.ReportState, Target: api.Target{All: true}})
	return preview.Offline, err
}

// stuff fills some devices' mailboxes.
func stuff(ctx context.Context, server *kingfleet, logins []login) error {
	bulk := api.CommandRequest{Name: "bulk", Params: fmt.Appendf(nil, "%q", strings.Repeat("x", 16_000))}
	for _, l := range logins {
		bulk.Target.Devices = append(bulk.Target.Devices, l.id)
	}
	for range stuffing {
		if _, err := api.Post[api.Command](ctx, server.api, "/commands", bulk); err != nil {
			return err
		}
	}
	return nil
}

// stall connects devices that never read. At QoS 0 no window holds the server back from filling their sockets.
func stall(server *kingfleet, logins []login) error {
	for _, l := range logins {
		k, err := server.dial(l, 0, "devices/"+l.id+"/commands")
		if err != nil {
			return err
		}
		server.rig.atReset(func() { _ = k.socket.Close() })
		if err := k.socket.(*net.TCPConn).SetReadBuffer(1024); err != nil {
			return err
		}
	}
	time.Sleep(settleTime)
	return nil
}

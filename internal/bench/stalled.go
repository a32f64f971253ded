package main

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// stuffing is enough commands of 16 KB to fill the largest send buffer that Linux gives by default.
const stuffing = 400

type stalledBench struct {
	Devices int `default:"10000"`
	Stalled int `default:"100" help:"How many of them stop reading."`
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
	shed := func() error { return server.shed(ctx) }
	alone, err := c.medianBroadcast(ctx, shed)
	if err != nil {
		return err
	}

	if err := stall(ctx, server, logins[:b.Stalled]); err != nil {
		return err
	}
	beside, err := c.medianBroadcast(ctx, shed)
	if err != nil {
		return err
	}
	// The server drops a stalled device in time, and a run that outlasted them would show nothing.
	preview, err := server.api.Preview(ctx, fleet.CommandRequest{Name: fleet.ReportState, Target: fleet.Target{All: true}})
	if err != nil {
		return err
	}
	if preview.Offline > 0 {
		return fmt.Errorf("%d stalled devices were dropped before the broadcasts ended", preview.Offline)
	}
	return printTable(fmt.Sprintf("Broadcast to %d healthy devices; median of 3", c.devices),
		fmt.Sprintf("Alone\t%.0f ms", milliseconds(alone)),
		fmt.Sprintf("Beside %d whose sockets are full\t%.0f ms (%.2f ×)", b.Stalled, milliseconds(beside), beside.Seconds()/alone.Seconds()))
}

// stall connects devices that never read. At QoS 0 no window holds the server back from filling their sockets.
func stall(ctx context.Context, server *kingfleet, logins []login) error {
	bulk := fleet.CommandRequest{Name: "bulk", Params: fmt.Appendf(nil, "%q", strings.Repeat("x", 16_000))}
	for _, l := range logins {
		bulk.Target.Devices = append(bulk.Target.Devices, l.id)
	}
	for range stuffing {
		if _, err := server.api.Send(ctx, bulk, ""); err != nil {
			return err
		}
	}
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

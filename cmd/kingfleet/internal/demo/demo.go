// Package demo runs a server and a simulated fleet in one process, and tells a
// newcomer what to try. It sets the fleet up through the API, as a user would.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/node"
	sim "github.com/kingfleet/kingfleet/firmware-sim"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	// MaxDevices keeps the demo within a usual limit on open files.
	MaxDevices = 9000

	// pace is the demo's rollup window and report interval, short so that there is soon something to see.
	pace = time.Minute
)

// Config describes a demo.
type Config struct {
	Node    node.Config // without a DataDir, a temporary one is used
	Devices int
	Program string // how to call kingfleet, for the suggestions
	Out     io.Writer
}

// Run runs the demo until ctx ends.
func Run(ctx context.Context, config Config) error {
	settings := config.Node
	if settings.DataDir == "" {
		dir, err := os.MkdirTemp("", "kingfleet-demo-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		settings.DataDir = dir
	}
	settings.HTTP, settings.MQTT = orFreePort(settings.HTTP), orFreePort(settings.MQTT)
	settings.AdminToken = cmp.Or(settings.AdminToken, fleet.NewKey())
	settings.RollupWindow = pace

	server, err := node.Open(ctx, settings)
	if err != nil {
		return err
	}
	client := &api.Client{URL: "http://" + server.HTTPAddr(), Token: settings.AdminToken}

	// The server outlives the fleet, or each unit would complain of losing it.
	serving, stopServer := context.WithCancel(context.WithoutCancel(ctx))
	parts, running := errgroup.WithContext(ctx)
	parts.Go(func() error { return server.Run(serving) })
	parts.Go(func() error {
		defer stopServer()
		err := runFleet(running, config, client, settings.DataDir, sim.Config{
			Broker: server.MQTTAddr(), Seed: seed, Start: afternoon, ReportInterval: pace, Log: settings.Log,
		})
		if ctx.Err() != nil {
			return nil
		}
		return err
	})
	return parts.Wait()
}

func runFleet(ctx context.Context, config Config, client *api.Client, dataDir string, simulation sim.Config) (err error) {
	if simulation.Devices, err = Enroll(ctx, client, dataDir, config.Devices); err != nil {
		return err
	}
	console, err := signInLink(ctx, client, administrator)
	if err != nil {
		return err
	}
	home, err := signInLink(ctx, client, resident)
	if err != nil {
		return err
	}
	simulation.Ready = func() { printWelcome(config, client, simulation.Broker, console, home) }
	simulation.Log.Info("simulating the past day; this takes a few seconds")
	if err := reportHistory(ctx, client, simulation.Broker, simulation.Devices); err != nil {
		return err
	}
	if err := AddJobs(ctx, client); err != nil {
		return err
	}
	town, ctx := errgroup.WithContext(ctx)
	town.Go(func() error { return ServePrices(ctx, client) })
	town.Go(func() error { return sim.Run(ctx, simulation) })
	return town.Wait()
}

// orFreePort returns addr, or the same host with any free port if addr is taken.
func orFreePort(addr string) string {
	listener, err := net.Listen("tcp", addr)
	if err == nil {
		_ = listener.Close()
	}
	if !errors.Is(err, syscall.EADDRINUSE) {
		return addr // the server explains any other fault
	}
	host, _, _ := net.SplitHostPort(addr)
	return net.JoinHostPort(host, "0")
}

func printWelcome(config Config, client *api.Client, mqtt, console, home string) {
	fmt.Fprintf(config.Out, `
Kingfleet is running, with %[1]d simulated air conditioners on a 38 °C afternoon.
The API is at %[2]s, and devices connect to %[3]s.

Open the console. Each link signs you in once:

  As an administrator:                 %[7]s
  As a resident, in a private window:  %[8]s

Or, in another terminal, in this folder:

  export KINGFLEET_URL=%[2]s KINGFLEET_TOKEN=%[4]s

  %[5]s load
  %[5]s send shed --all --emergency --param target_c=27 --for 2h --wait
  %[5]s load

Then look closer, and let them cool again:

  %[5]s commands list
  %[5]s devices list --exempt
  %[5]s devices readings ac-0001
  %[5]s send restore --all --param resume_within=10s --wait

Three example jobs are scheduled:

  %[5]s jobs list
  %[5]s jobs run price-check --wait

%[6]s
Ctrl-C stops the demo.
`, config.Devices, client.URL, mqtt, client.Token, config.Program, readyEvent(config), console, home)
}

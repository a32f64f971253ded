// Cluster runs ZooKeeper, PostgreSQL, three nodes and a simulated fleet on this
// machine, for make cluster-demo. All of it is gone when it ends.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/demo"
	sim "github.com/kingfleet/kingfleet/firmware-sim"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// pace is the rollup window and report interval, short so that there is soon something to see.
const pace = time.Minute

var (
	program = flag.String("program", "bin/kingfleet", "the kingfleet to run")
	devices = flag.Int("devices", 300, "how many air conditioners to simulate")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx); err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "kingfleet-cluster-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	postgres, err := onFreePort(func(addr string) (*testbed.PostgresServer, error) { return testbed.LaunchPostgres(addr) })
	if err != nil {
		return err
	}
	defer postgres.Close()
	zookeeper, err := onFreePort(testbed.LaunchZooKeeper)
	if err != nil {
		return err
	}
	defer zookeeper.Close()

	// The nodes outlive the fleet, and the servers outlive the nodes.
	var running sync.WaitGroup
	defer running.Wait()
	serving, stopNodes := context.WithCancel(context.WithoutCancel(ctx))
	defer stopNodes()

	token := fleet.NewKey()
	var nodes []*node
	var web, mqtt balancer
	for _, name := range []string{"a", "b", "c"} {
		n, err := newNode(name, dir, token, postgres.URL("postgres"), zookeeper.Addr)
		if err != nil {
			return err
		}
		if err := n.start(ctx); err != nil {
			return err
		}
		running.Go(func() { n.keepRunning(serving) })
		nodes, web.nodes, mqtt.nodes = append(nodes, n), append(web.nodes, n.http), append(mqtt.nodes, n.mqtt)
	}
	for _, b := range []*balancer{&web, &mqtt} {
		if err := b.listen(serving); err != nil {
			return err
		}
	}

	client := &api.Client{URL: "http://" + web.addr, Token: token}
	welcome := func() { printWelcome(client, mqtt.addr, dir, nodes[1].pidFile) }
	units, err := demo.Enroll(ctx, client, dir, *devices)
	if err != nil {
		return err
	}
	return demo.Simulate(ctx, client, sim.Config{Broker: mqtt.addr, Devices: units, ReportInterval: pace, Ready: welcome})
}

func onFreePort[T any](launch func(addr string) (*T, error)) (*T, error) {
	addr, err := testbed.FindFreeAddr()
	if err != nil {
		return nil, err
	}
	return launch(addr)
}

func printWelcome(client *api.Client, mqtt, dir, pidFile string) {
	fmt.Printf(`
The nodes a, b and c are running, with %[1]d simulated air conditioners.
A balancer takes the API and console at %[2]s, and devices at %[3]s.
The nodes' logs are in %[4]s.

In another terminal, in this folder:

  export KINGFLEET_URL=%[2]s KINGFLEET_TOKEN=%[5]s

  %[6]s cluster status

Kill a node, and send a command while its slots have no owner:

  kill -9 $(cat %[7]s)
  %[6]s send report_state --all --yes --wait
  %[6]s cluster status

A node that stops is started again after %[8]v. Then even out the ranges:

  %[6]s cluster rebalance

Ctrl-C stops the demo.
`, *devices, client.URL, mqtt, dir, client.Token, *program, pidFile, downtime)
}

// Package node puts one server together: it opens the store, fills each part's
// interfaces with the others, and starts and stops them in order.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/time/rate"

	"github.com/kingfleet/kingfleet/broker"
	"github.com/kingfleet/kingfleet/console"
	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/service/demand"
	"github.com/kingfleet/kingfleet/internal/service/people"
	"github.com/kingfleet/kingfleet/internal/service/retention"
	"github.com/kingfleet/kingfleet/internal/service/rollup"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
)

// soloName is the name of a node that is given none.
const soloName = "local"

const reopenPause = 500 * time.Millisecond

// A Node is one server, on its own or in a cluster.
type Node struct {
	config    Config
	name      string
	listeners listeners
	stores    stores
	people    *people.People
	registry  *registry.Registry
	control   *control.Control
	slots     *cluster.Slots
	keeper    keeper
	broker    *broker.Broker
	rollups   *rollup.Service
	retention *retention.Clock
	events    *demand.Service
	handler   http.Handler
	full      atomic.Bool // whether not even a command can be stored

	// services run until their context ends, and an error from one stops the node.
	services []func(context.Context) error

	// Welcome holds the secrets that Open made for a server without users. They are never shown again.
	Welcome people.Welcome
}

// Open takes the node's addresses, opens its store and loads the fleet. It waits for a
// standby to be promoted, for room on a full disk, and for a dump that is in an upgrade's way. Call Run next.
func Open(ctx context.Context, config Config) (*Node, error) {
	if err := cmp.Or(config.Validate(), checkOpenFileLimit()); err != nil {
		return nil, err
	}
	return openPatiently(ctx, config, nil)
}

// openPatiently outlasts any failure after a failover, as the node has served with this config.
func openPatiently(ctx context.Context, config Config, after *failover) (*Node, error) {
	complaints := rate.Sometimes{Interval: time.Minute}
	for {
		n := &Node{config: config, name: cmp.Or(config.Cluster.Name, soloName)}
		err := n.open(ctx, after)
		if err == nil {
			return n, nil
		}
		err = errors.Join(err, n.close())
		if after == nil && !errors.Is(err, store.ErrFull) && !errors.Is(err, postgres.ErrReadOnly) && !errors.Is(err, postgres.ErrBusy) {
			return nil, err
		}
		complaints.Do(func() { config.Log.Error("cannot start until the store takes writes; still trying", "error", err) })
		select {
		case <-time.After(reopenPause):
		case <-ctx.Done():
			return nil, err
		}
	}
}

func (n *Node) open(ctx context.Context, after *failover) (err error) {
	if err := n.stores.open(ctx, &n.config, after); err != nil {
		return err
	}
	if n.config.clustered() && !n.config.Cluster.NewSettings && after == nil {
		if err := n.refuseOtherSettings(ctx); err != nil {
			return err
		}
	}
	if err := n.listeners.open(ctx, &n.config); err != nil {
		return err
	}
	core := n.stores.core
	n.retention = retention.New(core, n.stores.telemetry, time.Now)
	if err := n.retention.Check(ctx); err != nil {
		n.config.Log.Error("cannot check the clock for retention; still trying", "error", err)
	}
	n.registry = registry.New(core)
	if _, err := n.registry.Sync(ctx); err != nil {
		return fmt.Errorf("load the devices: %w", err)
	}
	n.people = people.New(core)
	n.control = control.New(core, n.registry, n.config.ScaleUnitSize)
	n.control.Limits = n.config.Limits
	if err := n.control.SpreadExemptions(ctx); err != nil {
		return fmt.Errorf("exempt the other devices of exempt homes: %w", err)
	}
	n.slots = cluster.New(core, n.name)
	if n.keeper, err = n.newKeeper(ctx); err != nil {
		return err
	}
	if err := n.assemble(); err != nil {
		return err
	}
	// Last, so that no failure can come between making a token and showing it.
	n.Welcome, err = n.people.SetUp(ctx, n.config.AdminToken)
	return err
}

func (n *Node) assemble() error {
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	n.broker = broker.New(broker.Config{
		Node:           n.name,
		Store:          n.stores.core,
		Readings:       n.stores.telemetry,
		Registry:       n.registry,
		Control:        n.control,
		Slots:          n.slots,
		Peer:           n.keeper.peer,
		Authenticate:   (&watcherTokens{store: n.stores.core, people: n.people}).authenticate,
		Advertised:     n.config.WaysIn.MQTTAdvertised,
		Endpoints:      n.endpoints,
		ReportInterval: n.config.WaysIn.ReportInterval,
		ActivationTTL:  n.config.WaysIn.ActivationTTL,
		Retention:      n.config.ReadingRetention,
		ResendAfter:    n.config.ResendAfter,
		Metrics:        metrics,
		Log:            n.config.Log,
	})
	n.rollups = rollup.New(rollup.Config{
		Store:            n.stores.telemetry,
		Window:           n.config.RollupWindow,
		ReadingRetention: n.config.ReadingRetention,
		Device:           n.registry.At,
		ScaleUnits:       n.registry.ScaleUnits,
		Online:           n.stores.core.Online,
		RetentionClock:   n.retention.Now,
		RaiseAlert:       n.stores.core.RaiseAlert,
		Housekeeper:      n.housekeeping,
		Publish:          n.broker.PublishStatistics,
		Log:              n.config.Log,
	})
	api := console.Config{
		Control:  n.control,
		Registry: n.registry,
		Store:    n.stores.core,
		Readings: n.stores.telemetry,
		Rollups:  n.rollups,
		People:   n.people,
		Ready:    n.ready,
		Ring:     n.keeper,
		Metrics:  promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}),
		Log:      n.config.Log,
	}
	n.services = append(n.services, n.serveDevices, n.serveHTTP, n.reloadCertificate, n.followDevices, n.expire, n.prune, n.rollups.Run, n.watchOpenFileLimit)
	n.services = append(n.services, n.giveSettingsBack, n.keepReserve)
	if n.stores.postgres != nil {
		n.services = append(n.services, n.watchPrimary)
	}
	n.addBackups(&api)
	n.addEvents(&api)
	if err := n.addScheduler(&api, metrics); err != nil {
		return err
	}
	n.handler = n.meter(metrics, console.New(api))
	return nil
}

// handoverDelay is the longest that a stopping node keeps its slots for the sake of work under way.
const handoverDelay = 500 * time.Millisecond

// Run serves until ctx ends or a part fails, and then closes the node.
// When PostgreSQL fails over, a fresh node takes its place.
func (n *Node) Run(ctx context.Context) error {
	for serving := n; ; {
		err := serving.serve(ctx)
		after, failedOver := errors.AsType[*failover](err)
		if !failedOver {
			return err
		}
		n.config.Log.Warn("loading everything afresh", "cause", err)
		if serving, err = openPatiently(ctx, n.config, after); err != nil {
			return nil //nolint:nilerr // it gives up only when ctx ends
		}
	}
}

func (n *Node) serve(ctx context.Context) error {
	// The slots are kept while the services stop, so that their last writes are not fenced.
	keeping, handOver := context.WithCancel(context.WithoutCancel(ctx))
	serving, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	context.AfterFunc(serving, func() { time.AfterFunc(handoverDelay, handOver) })

	var slots sync.WaitGroup
	slots.Go(func() { n.slots.Run(keeping) })
	slots.Go(func() {
		if err := n.keeper.run(keeping); err != nil {
			fail(err)
		}
	})
	var services sync.WaitGroup
	for _, service := range n.services {
		services.Go(func() {
			if err := service(serving); err != nil && serving.Err() == nil {
				fail(err)
			}
		})
	}

	services.Wait()
	handOver()
	slots.Wait()
	if ctx.Err() != nil {
		return n.close()
	}
	return errors.Join(context.Cause(serving), n.close())
}

func (n *Node) serveDevices(ctx context.Context) error {
	n.broker.Run(ctx, n.listeners.forDevices(), n.listeners.peer)
	return nil
}

func (n *Node) close() error {
	n.listeners.close()
	return n.stores.close()
}

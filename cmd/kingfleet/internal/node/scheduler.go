package node

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/kingfleet/kingfleet/console"
	"github.com/kingfleet/kingfleet/internal/cluster/zksession"
	"github.com/kingfleet/kingfleet/scheduler"
)

// SchedulerConfig holds the settings of jobs, scripts and alerts.
type SchedulerConfig = scheduler.Settings

// addScheduler adds the scheduler to the node's services and to its API.
func (n *Node) addScheduler(api *console.Config, metrics prometheus.Registerer) error {
	cluster, core := n.config.Cluster, n.stores.core
	jobs, err := scheduler.New(scheduler.Config{
		Settings:  n.config.Scheduler,
		Node:      n.name,
		Slots:     n.slots,
		Store:     core,
		Telemetry: n.stores.telemetry,
		Events:    n.events,
		Control:   n.control,
		Registry:  n.registry,
		ZooKeeper: zksession.Config{Servers: cluster.ZooKeeper, Auth: cluster.ZooKeeperAuth, SessionTimeout: cluster.SessionTimeout, Logger: n.config.Log},
		Metrics:   metrics,
		Log:       n.config.Log,

		RetentionClock: n.retention.Now,
	})
	if err != nil {
		return err
	}
	n.stores.opened = append(n.stores.opened, jobs) // its workers are closed with the node, whether or not that ever runs
	n.services = append(n.services, jobs.Run)
	api.Scheduling = console.Scheduling{
		Jobs: n.control.Jobs(core, jobs), Store: core, Scripts: jobs, Namespaces: jobs,
		Secrets: console.SecretNames(n.config.Scheduler.Secrets, n.config.Scheduler.Databases),
	}
	return nil
}

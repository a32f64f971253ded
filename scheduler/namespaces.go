package scheduler

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/scheduler/internal/zkdirectory"
	"github.com/kingfleet/kingfleet/scheduler/namespace"
)

// maxInstances bounds those of one namespace that register by REST.
const maxInstances = 1000

// A directory joins the two places in which a service may register.
type directory struct {
	leases    store.Instances
	zooKeeper *zkdirectory.Directory // nil if there is none
}

func (d directory) Instances(ctx context.Context, name string) (addresses []string, err error) {
	leased, err := d.leases.Instances(ctx, name, time.Now())
	for _, instance := range leased {
		addresses = append(addresses, instance.Address)
	}
	if d.zooKeeper != nil {
		addresses = append(addresses, d.zooKeeper.Instances(name)...)
	}
	return addresses, err
}

// Instances returns every registered instance, in order of namespace and address.
func (s *Scheduler) Instances(ctx context.Context) ([]job.Instance, error) {
	all, err := s.config.Store.Instances(ctx, "", time.Now())
	if s.directory.zooKeeper != nil {
		for name, addresses := range s.directory.zooKeeper.All() {
			for _, address := range addresses {
				all = append(all, job.Instance{Namespace: name, Address: address})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b job.Instance) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Address, b.Address))
	})
	return all, err
}

// Register gives an instance a lease, or renews it, for all nodes.
func (s *Scheduler) Register(ctx context.Context, name, address string) (job.Instance, error) {
	if err := namespace.Check(name, address); err != nil {
		return job.Instance{}, fleet.Invalidf("%v", err)
	}
	leased, err := s.config.Store.Instances(ctx, name, time.Now())
	if err != nil {
		return job.Instance{}, err
	}
	if slices.ContainsFunc(leased, func(i job.Instance) bool { return i.Address == address }) {
		ctx = store.Unaudited(ctx) // renewals come every few seconds, and would drown the log
	} else if len(leased) >= maxInstances {
		return job.Instance{}, fleet.OverLimitf("namespace %q has %d instances, which is the most; withdraw one, or use another name", name, maxInstances)
	}
	instance := job.Instance{Namespace: name, Address: address, ExpiresAt: time.Now().Add(job.InstanceLease).UTC()}
	return instance, s.config.Store.SaveInstance(ctx, instance)
}

// Withdraw ends an instance's lease, if it has one.
func (s *Scheduler) Withdraw(ctx context.Context, name, address string) error {
	if err := namespace.Check(name, address); err != nil {
		return fleet.Invalidf("%v", err)
	}
	return s.config.Store.DeleteInstance(ctx, name, address)
}

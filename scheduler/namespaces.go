package scheduler

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/scheduler/internal/zkdirectory"
)

// A directory joins the two places in which a service may register.
type directory struct {
	leases    *store.Store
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

// Discovered returns the instances that have registered in ZooKeeper, by namespace.
func (s *Scheduler) Discovered() map[string][]string {
	if s.directory.zooKeeper == nil {
		return nil
	}
	return s.directory.zooKeeper.All()
}

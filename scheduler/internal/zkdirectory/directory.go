// Package zkdirectory follows the services that register in ZooKeeper, under /king/client, and
// removes the namespaces that they leave empty. Choosing among instances is left to the caller.
package zkdirectory

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/cluster/zksession"
)

const (
	root = "client"
	// emptyGrace gives a service that has just created its namespace time to register in it.
	emptyGrace = 2 * time.Second
)

// A Directory answers from memory. During an outage it keeps what it last knew.
type Directory struct {
	client *zksession.Client

	mu         sync.Mutex
	namespaces map[string][]string
}

// New prepares a directory, which is empty until it runs.
func New(config zksession.Config) (*Directory, error) {
	client, err := zksession.New(config)
	if err != nil {
		return nil, err
	}
	return &Directory{client: client}, nil
}

// Run follows ZooKeeper until ctx ends. It fails only if ZooKeeper refuses the credentials.
func (d *Directory) Run(ctx context.Context) error { return d.client.Run(ctx, d.follow) }

// Instances returns each host:port that is registered under name, once and in order.
func (d *Directory) Instances(name string) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.namespaces[name])
}

// All returns the instances of every namespace that has any.
func (d *Directory) All() map[string][]string {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := make(map[string][]string, len(d.namespaces))
	for name, instances := range d.namespaces {
		all[name] = slices.Clone(instances)
	}
	return all
}

func (d *Directory) follow(ctx context.Context, s *zksession.Session) error {
	if err := s.Ensure(s.Path(root)); err != nil {
		return err
	}
	var doomed []string // empty ever since the sweep was set
	var sweep <-chan time.Time
	ignored := map[string]bool{}
	for {
		listing, err := list(s)
		if err != nil {
			return err
		}
		d.mu.Lock()
		d.namespaces = listing.namespaces
		d.mu.Unlock()
		ignored = d.report(listing.faults, ignored)

		doomed = slices.DeleteFunc(doomed, func(name string) bool { return !slices.Contains(listing.empty, name) })
		if sweep == nil && len(listing.empty) > 0 {
			doomed, sweep = listing.empty, time.After(emptyGrace)
		}

		select {
		case <-s.Changed():
		case <-sweep:
			for _, name := range doomed {
				// ZooKeeper refuses if a service has come since, or another node was quicker.
				_ = s.Delete(s.Path(root, name), -1)
			}
			sweep = nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// report logs the faults that are not already known, and returns those that now are.
func (d *Directory) report(faults []error, known map[string]bool) map[string]bool {
	now := map[string]bool{}
	for _, fault := range faults {
		if now[fault.Error()] = true; !known[fault.Error()] {
			d.client.Logger.Warn("ignoring a registration in ZooKeeper", "error", fault)
		}
	}
	return now
}

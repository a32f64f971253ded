package store

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

// Instances has the services that registered by a REST lease.
var Instances = table.Declare(&Tables, table.Layout{Name: "instances", Noun: "service instances", Key: []string{"namespace", "address"}, Expiry: "expires_ns"},
	func(i *job.Instance) table.Columns {
		return table.Columns{"namespace": &i.Namespace, "address": &i.Address, "expires_ns": &i.ExpiresAt}
	})

// SaveInstance adds or renews one.
func (s *Store) SaveInstance(ctx context.Context, instance job.Instance) error {
	return s.Apply(ctx, Instances.Put(instance))
}

func (s *Store) DeleteInstance(ctx context.Context, namespace, address string) error {
	return s.Apply(ctx, Instances.Delete(table.Key{namespace, address}))
}

// Instances returns the unexpired ones of a namespace, or of all if it is empty, in order of namespace and address.
func (s *Store) Instances(ctx context.Context, namespace string, now time.Time) ([]job.Instance, error) {
	where := []table.Condition{table.Above("expires_ns", now)}
	if namespace != "" {
		where = append(where, table.Is("namespace", namespace))
	}
	return Instances.Select(s.Reader(ctx), table.Query{Where: where})
}

// PruneInstances forgets those that Instances leaves out.
func (s *Store) PruneInstances(ctx context.Context, now time.Time) error {
	return s.Purge(ctx, Instances.Expired(now.Add(time.Nanosecond)))
}

package bolt

import (
	"context"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

var instancesBucket = []byte("instances") // namespace, 0, address: instance

func (s *Store) SaveInstance(ctx context.Context, instance job.Instance) error {
	return s.write(ctx, func(tx *commandTx) error {
		return putJSON(tx.Bucket(instancesBucket), pairKey(instance.Namespace, instance.Address), instance)
	})
}

func (s *Store) DeleteInstance(ctx context.Context, namespace, address string) error {
	return s.write(ctx, func(tx *commandTx) error { return tx.Bucket(instancesBucket).Delete(pairKey(namespace, address)) })
}

func (s *Store) Instances(_ context.Context, namespace string, now time.Time) ([]job.Instance, error) {
	return read(s, func(tx *commandTx) ([]job.Instance, error) {
		var prefix []byte
		if namespace != "" {
			prefix = pairKey(namespace, "")
		}
		all, err := decodeAll[job.Instance](tx.Bucket(instancesBucket), prefix)
		return slices.DeleteFunc(all, func(i job.Instance) bool { return !i.ExpiresAt.After(now) }), err
	})
}

func (s *Store) PruneInstances(ctx context.Context, now time.Time) error {
	return pruneValues(ctx, s, instancesBucket,
		func(i job.Instance) (expired, last bool) { return !i.ExpiresAt.After(now), false },
		func(tx *commandTx, i job.Instance) error {
			return tx.Bucket(instancesBucket).Delete(pairKey(i.Namespace, i.Address))
		})
}

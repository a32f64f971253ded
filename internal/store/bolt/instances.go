package bolt

import (
	"context"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

var instancesBucket = []byte("instances") // namespace, 0, address: instance

func (s *Store) SaveInstance(ctx context.Context, instance fleet.Instance) error {
	return s.write(ctx, func(tx *commandTx) error {
		return putJSON(tx.Bucket(instancesBucket), pairKey(instance.Namespace, instance.Address), instance)
	})
}

func (s *Store) DeleteInstance(ctx context.Context, namespace, address string) error {
	return s.write(ctx, func(tx *commandTx) error { return tx.Bucket(instancesBucket).Delete(pairKey(namespace, address)) })
}

func (s *Store) Instances(_ context.Context, namespace string, now time.Time) ([]fleet.Instance, error) {
	return read(s, func(tx *commandTx) ([]fleet.Instance, error) {
		var prefix []byte
		if namespace != "" {
			prefix = pairKey(namespace, "")
		}
		all, err := decodeAll[fleet.Instance](tx.Bucket(instancesBucket), prefix)
		return slices.DeleteFunc(all, func(i fleet.Instance) bool { return !i.ExpiresAt.After(now) }), err
	})
}

func (s *Store) PruneInstances(ctx context.Context, now time.Time) error {
	return pruneValues(ctx, s, instancesBucket,
		func(i fleet.Instance) (expired, last bool) { return !i.ExpiresAt.After(now), false },
		func(tx *commandTx, i fleet.Instance) error {
			return tx.Bucket(instancesBucket).Delete(pairKey(i.Namespace, i.Address))
		})
}

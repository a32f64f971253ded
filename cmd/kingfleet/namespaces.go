package main

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/api"
)

type namespacesCommand struct{ clientFlags }

func (c *namespacesCommand) Run(ctx context.Context) error {
	namespaces, err := api.Collect(c.client().Namespaces(ctx), 0)
	if err != nil {
		return err
	}
	return c.print(listing[api.Namespace]{namespaces}, func(t *table) {
		t.row("NAMESPACE", "INSTANCE", "REGISTERED")
		for _, namespace := range namespaces {
			for _, instance := range namespace.Instances {
				how := "in ZooKeeper"
				if !instance.ExpiresAt.IsZero() {
					how = "until " + timestamp(instance.ExpiresAt)
				}
				t.row(namespace.Name, instance.Address, how)
			}
		}
	})
}

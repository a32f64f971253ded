package jobs

import (
	"context"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
)

type NamespacesCommand struct{ cli.Connection }

func (c *NamespacesCommand) Run(ctx context.Context) error {
	namespaces := api.List[api.Namespace](ctx, c.Client(), "/namespaces", nil)
	return cli.List(c.OutputFlag, namespaces, 0, []any{"NAMESPACE", "INSTANCE", "REGISTERED"}, func(t *cli.Table, namespace api.Namespace) {
		for _, instance := range namespace.Instances {
			how := "in ZooKeeper"
			if !instance.ExpiresAt.IsZero() {
				how = "until " + cli.Timestamp(instance.ExpiresAt)
			}
			t.Row(namespace.Name, instance.Address, how)
		}
	})
}

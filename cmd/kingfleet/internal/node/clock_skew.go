package node

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/alert"
)

const (
	alertClockSkew alert.Kind = "clock_skew"

	maxClockSkew = 2 * time.Second
)

// watchSkew tells when this node's clock differs from the database's, which all nodes share.
func (n *Node) watchSkew(ctx context.Context) error {
	alarm := n.newAlarm(alertClockSkew, "the clock of "+n.name)
	return n.repeat(ctx, "compare clocks", rollInterval, func() error {
		asked := time.Now()
		theirs, err := n.stores.postgres.Now(ctx)
		if skew := max(asked.Sub(theirs), time.Until(theirs)); err == nil && skew > maxClockSkew { // a slow answer adds none
			alarm.raise(ctx, "the clocks of %s and PostgreSQL are %v apart, and jobs and expiry go by the nodes'; run NTP on both", n.name, skew.Round(time.Second))
		}
		return err
	})
}

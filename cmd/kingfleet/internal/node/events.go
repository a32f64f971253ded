package node

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/kingfleet/kingfleet/console"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/service/demand"
)

// addEvents adds demand-response events to the node's services and to its API.
func (n *Node) addEvents(api *console.Config) {
	n.events = demand.New(demand.Config{
		Events:   n.stores.core,
		Commands: n.stores.core,
		Readings: n.stores.telemetry,
		Registry: n.registry,
		Control:  n.control,
		Limits:   n.config.Events,
		Window:   max(time.Minute, n.config.RollupWindow),
		Lease:    func() (fleet.Lease, bool) { return n.slots.Lease(fleet.HousekeepingSlot) },
		Now:      time.Now,
		Seed:     rand.Uint64,
		Log:      n.config.Log,
	})
	api.Events = n.events
	n.services = append(n.services, n.events.Run)
}

func validateEventLimits(limits demand.Limits) error {
	switch {
	case limits.EventsPerSeason < 1:
		return fmt.Errorf("--events-per-season is %d; give 1 or more", limits.EventsPerSeason)
	case limits.OptOutsPerSeason < 1:
		return fmt.Errorf("--opt-outs-per-season is %d; give 1 or more", limits.OptOutsPerSeason)
	}
	return nil
}

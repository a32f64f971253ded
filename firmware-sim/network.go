package sim

import (
	"fmt"
	"log/slog"
	"math"

	agent "github.com/kingfleet/kingfleet/device-agent"
)

// A Gateway is a login whose one connection some of a fleet's devices share.
type Gateway struct {
	Credential
	Devices []string // ids, which the server must have assigned to it
}

func (c Config) checkGateways(inFleet map[string]bool) error {
	carried, listed := make(map[string]bool), make(map[string]bool)
	for _, g := range c.Gateways {
		if inFleet[g.ID] || listed[g.ID] {
			return fmt.Errorf("%s is listed twice; list it once, as a device or as a gateway", g.ID)
		}
		listed[g.ID] = true
		for _, id := range g.Devices {
			if !inFleet[id] || carried[id] {
				return fmt.Errorf("gateway %s lists %s, which is not in the fleet or already has a gateway; list each device once", g.ID, id)
			}
			carried[id] = true
		}
	}
	return nil
}

// A link is a way to the server.
type link struct {
	agent.Config
	flaky bool
}

// wire returns a link for each device, and what must run for them to work.
func (c Config) wire() (links []link, gateways []*agent.Gateway, outages []*outage) {
	direct := func(login Credential, flaky bool) agent.Config {
		config := agent.Config{Server: c.Broker, ID: login.ID, Key: login.Key, Log: c.Log}
		if flaky {
			o := newOutage(seeded(c.Seed, "network of "+login.ID))
			outages = append(outages, o)
			config.Dial, config.Log = o.dial, slog.New(slog.DiscardHandler)
		}
		return config
	}
	carried := make(map[string]link)
	for rank, i := range seeded(c.Seed, "gateways").Perm(len(c.Gateways)) {
		flaky := rank < int(math.Round(c.Offline*float64(len(c.Gateways))))
		config := direct(c.Gateways[i].Credential, flaky)
		gateway := agent.NewGateway(config)
		gateways = append(gateways, gateway)
		for _, id := range c.Gateways[i].Devices {
			carried[id] = link{agent.Config{ID: id, Gateway: gateway, Log: config.Log}, flaky}
		}
	}
	for i, q := range c.quirks() {
		l, ok := carried[c.Devices[i].ID]
		if !ok {
			l = link{direct(c.Devices[i], q == offline), q == offline}
		}
		links = append(links, l)
	}
	return links, gateways, outages
}

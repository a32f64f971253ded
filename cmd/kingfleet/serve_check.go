package main

import (
	"fmt"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/node"
)

// check says what a server would do with the settings, so that one that is missed shows.
func check(config node.Config) error {
	if err := config.Check(); err != nil {
		return cli.Usagef("%w", err)
	}
	state := "the folder " + config.DataDir
	if config.Postgres != "" {
		state = "PostgreSQL"
	}
	fmt.Println("The settings are in order.")
	return cli.OutputFlag{}.Print(nil, func(t *cli.Table) {
		t.Row("State", state)
		t.Field("HTTP", config.HTTP)
		t.Field("MQTT", config.MQTT)
		t.Field("MQTT over TLS", config.Transports.MQTTS)
		t.Field("Certificate", config.Transports.TLSCert)
		t.Field("ZooKeeper", config.Cluster.ZooKeeper)
		t.Field("Node", config.Cluster.Name)
		t.Field("Peer", config.Cluster.Peer)
	})
}

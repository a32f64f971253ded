package main

import (
	"fmt"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/node"
)

// check says what a server would do with the settings, so that one that is missed shows.
func check(config node.Config) error {
	if err := config.Check(); err != nil {
		return usageError{err}
	}
	state := "the folder " + config.DataDir
	if config.Postgres != "" {
		state = "PostgreSQL"
	}
	fmt.Println("The settings are in order.")
	return outputFlag{}.print(nil, func(t *table) {
		t.row("State", state)
		t.field("HTTP", config.HTTP)
		t.field("MQTT", config.MQTT)
		t.field("MQTT over TLS", config.WaysIn.MQTTS)
		t.field("Certificate", config.WaysIn.TLSCert)
		t.field("ZooKeeper", config.Cluster.ZooKeeper)
		t.field("Node", config.Cluster.Name)
		t.field("Peer", config.Cluster.Peer)
	})
}

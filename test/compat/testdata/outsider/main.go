// This program stands for somebody else's, in a module of its own.
package main

import (
	"context"
	"fmt"

	agent "github.com/kingfleet/kingfleet/device-agent"
	"github.com/kingfleet/kingfleet/device-agent/gateway"
	"github.com/kingfleet/kingfleet/ring"
	"github.com/kingfleet/kingfleet/ring/zookeeper"
	"github.com/kingfleet/kingfleet/scheduler/namespace"
)

var (
	_ gateway.Config
	_ zookeeper.Config
	_ = namespace.REST{URL: "http://127.0.0.1:8080"}.Register
)

func main() {
	heater := agent.New(agent.Config{Server: "127.0.0.1:1883", ID: "heater-1", Key: "key"})
	heater.Handle("report_state", func(context.Context, agent.Command) (any, error) { return "idle", nil })

	var table ring.Table
	for _, node := range []string{"a", "b"} {
		table, _ = table.Join(node)
	}
	fmt.Println(table)
}

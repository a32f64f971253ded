package agent_test

import (
	"context"
	"log"
	"os"
	"os/signal"

	agent "github.com/kingfleet/kingfleet/device-agent"
)

// A whole device: a water heater that answers report_state and obeys a shed.
func Example() {
	heater := agent.New(agent.Config{Server: "127.0.0.1:1883", ID: "heater-1", Key: os.Getenv("KEY"), Journal: "heater.db"})
	report := func(state string) {
		if err := heater.Report(map[string]string{"state": state}); err != nil {
			log.Print(err)
		}
	}
	heater.HandleRepeatable("report_state", func(context.Context, agent.Command) (any, error) {
		water := map[string]float64{"water_c": 55}
		return water, heater.Report(water)
	})
	heater.HandleTimed("shed", agent.Timed{
		Begin: func(context.Context, agent.Command) { report("off") },
		End:   func(context.Context, agent.Command) { report("heating") },
	})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := heater.Run(ctx); err != nil {
		log.Print(err)
	}
}

package scheduler

import (
	"fmt"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/service/groups"
)

func TestScriptQueriesAndVisitsAnyNumberOfDevices(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("a")
	const count = 10_002
	first := must(s.store.ReserveNumbers(t.Context(), count))
	devices := make([]device.Device, count)
	for i := range devices {
		devices[i] = device.Device{Number: first + fleet.DeviceNumber(i), ID: fmt.Sprint("x-", i)}
		devices[i].Attributes = map[string]string{"model": fmt.Sprint("X", i%2)}
	}
	s.ok(s.store.SaveDevices(t.Context(), must(s.registry.Sync(t.Context())), devices, time.Now()))
	must(s.services.Groups.Put(t.Context(), operator, "modeled", groups.Definition{Where: "has(attributes.model)"}))

	run := s.runToEnd(s.create(never, scripted(`
		most, visited := fleet.Group("modeled").Except(fleet.Device("x-0")), 0
		most.Each(func(d fleet.DeviceInfo) { visited++ })
		sent := fleet.Where("attributes.model == 'X0'").Except(fleet.Devices("x-0", "x-2")).Send("blink", nil)
		return []any{visited, most.CountBy("attributes.model"), sent.Total, most.Load().Scope}`)), "")
	s.equal("outcome", run.Error+string(run.Result), `[10001,{"X0":5000,"X1":5001},4999,"target"]`)
}

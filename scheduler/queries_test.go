package scheduler

import (
	"fmt"
	"strings"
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

func TestScriptCannotUseAGroupUnseen(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("a")
	must(s.services.Groups.Put(t.Context(), operator, "wave-1", groups.Definition{Where: "has(id)"}))
	for i, use := range []string{`Send("blink", nil)`, `List()`, `For("1h").CreateEvent("peak", 1, nil)`, `Configure("pace", 1, Params{"report_every": 60})`} {
		run := s.runToEnd(s.create(never, scripted(`fleet.Group(fmt.Sprint("wave-", 1)).`+use), fmt.Sprintf(`"name":"job %d"`, i)), "")
		if !strings.Contains(run.Error, `works out the name of group "wave-1"`) || len(run.Commands) > 0 {
			t.Errorf("%s ended with %q, and sent %d commands", use, run.Error, len(run.Commands))
		}
	}
}

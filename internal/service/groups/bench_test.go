package groups

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/guard"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/service/commands"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
)

var benchDevices = flag.Int("devices", 2_500_000, "the size of the fleet in BenchmarkQuery")

// A madeUpFleet spares the benchmark an import. All else is a real store's.
type madeUpFleet struct{ *store.Store }

func (madeUpFleet) DeviceChanges(_ context.Context, after fleet.Revision, yield func([]device.Device)) (fleet.Revision, error) {
	for i := 0; after == 0 && i < *benchDevices; i++ {
		yield([]device.Device{{Number: fleet.DeviceNumber(i), ID: fmt.Sprint("ac-", i), Revision: 1, Profile: device.Profile{
			HousingUnit: fmt.Sprint("home-", i), Feeder: fmt.Sprint("F-", i%1009), RatedKW: 3.6, Tags: []string{"pilot"}[:i%20/19],
			Attributes: map[string]string{"model": fmt.Sprintf("X%d00", i%7), "substation": fmt.Sprint(i % 401), "serial": fmt.Sprint("S", i)},
		}}})
	}
	return 1, nil
}

// BenchmarkQuery counts the devices of some queries, and has an emergency to each accepted.
func BenchmarkQuery(b *testing.B) {
	must := func(_ any, err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	backend, err := bolt.Open(b.TempDir())
	must(nil, err)
	core := store.New(backend)
	defer core.Close()
	devices := registry.New(madeUpFleet{core})
	must(devices.Sync(b.Context()))
	now := time.Now()
	for i := range *benchDevices {
		fields := reading.Fields(fmt.Sprintf(`"firmware":"2.%d","temperature":%d.%d`, i%13, 20+i%15, i%11%10))
		devices.Reported.Take([]reading.Reading{{Device: fleet.DeviceNumber(i), Time: now, ReceivedAt: now, Fields: fields}}, now)
	}
	groups, sender, by := New(core, devices), commands.New(core, devices, guard.DefaultLimits), access.Actor{Kind: access.ByPerson}.Caller()

	for _, c := range []struct{ name, where string }{
		{"firmware", `attributes.model == "X200" and reported.firmware < "2.10" and not ("pilot" in tags)`},
		{"ranges", `attributes.substation > 200 and reported.temperature > 25 and reported.firmware != "2.4"`},
		{"seen", `last_seen > ago("24h")`},
		{"unindexed", `attributes.serial < "S1000"`},
	} {
		target := fleet.Target{Where: &c.where, Except: &fleet.Target{Devices: []string{"ac-2", "ac-9"}}}
		b.Run(c.name+"/count", func(b *testing.B) {
			for b.Loop() {
				must(groups.Count(b.Context(), by, target))
			}
		})
		b.Run(c.name+"/emergency", func(b *testing.B) {
			for b.Loop() {
				must(sender.Send(b.Context(), by, commands.Order{Request: command.Request{
					Name: aircon.Shed, Params: json.RawMessage(`{"target_c":27}`), Target: target, Priority: command.Emergency, For: new(fleet.Duration(time.Hour)),
				}}))
			}
		})
	}
}

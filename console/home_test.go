package console_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// arrive stores a reading as if it had just come from a device.
func (b *bench) arrive(device fleet.DeviceNumber, taken time.Time, note string) {
	payload := fmt.Appendf(nil, `{"time":%q,"note":%q}`, taken.Format(time.RFC3339Nano), note)
	b.report(device, time.Now(), string(payload))
}

func TestResidentIsConfinedToTheirHome(t *testing.T) {
	b := newBench(t)
	resident := b.newUser("bo", callers['R'])
	b.arrive(0, time.Now(), "at home")
	b.arrive(2, time.Now(), "next door")
	elsewhere := b.send(`{"name":"shed","params":{"target_c":27},"target":{"neighborhood":"south"},"for":"1h"}`)

	b.run([]scenario{
		{request: "GET /home", header: resident, status: 200, has: has("ac-1", "ac-2", "at home", `"sheds":[]`), lacks: has("AC-3", "000123", "next door", "feeder")},
		{request: "GET /home/devices/ac-1/readings", header: resident, status: 200, has: has("at home")},
		{request: "PUT /home/devices/ac-1/target", header: resident, body: `{"target_c":24}`, status: 202, has: has(`"pending":true`)},
		{request: "PUT /home/devices/ac-1/target", header: resident, body: `{"target_c":99}`, status: 422},
		{request: "POST /home/sheds/" + elsewhere + "/opt-out", header: resident, status: 404},
	})
	for _, id := range []string{"AC-3", "000123", "unknown"} {
		b.run([]scenario{
			{request: "GET /home/devices/" + id + "/readings", header: resident, status: 404, has: has("in your home")},
			{request: "PUT /home/devices/" + id + "/target", header: resident, body: `{"target_c":24}`, status: 404, has: has("in your home")},
			{request: "PUT /home/devices/" + id + "/mode", header: resident, body: `{"mode":"off"}`, status: 404, has: has("in your home")},
		})
	}
}

func TestResidentOptsOutOfAShedButNotOfAnEmergency(t *testing.T) {
	b := newBench(t)
	resident := b.newUser("bo", callers['R'])
	const shed = `{"name":"shed","params":{"target_c":27},"target":{"all":true},"for":"1h","priority":%q}`
	ordinary, emergency := b.send(fmt.Sprintf(shed, "normal")), b.send(fmt.Sprintf(shed, "emergency"))
	b.run([]scenario{
		{request: "POST /home/sheds/" + emergency + "/opt-out", header: resident, status: 403},
		{request: "POST /home/sheds/" + ordinary + "/opt-out", header: resident, status: 200, has: has(`"opted_out":true`), lacks: has("000123")},
		{request: "GET /commands/" + ordinary, status: 200, has: has(`"declined":2`, `"queued":1`)},
	})
}

func TestOneOptOutEndsEveryShedOnTheHome(t *testing.T) {
	b := newBench(t)
	resident := b.newUser("bo", callers['R'])
	const shed = `{"name":"shed","params":{"target_c":27},"target":{"device":%q},"for":"1h"}`
	first, second := b.send(fmt.Sprintf(shed, "ac-1")), b.send(fmt.Sprintf(shed, "ac-2"))
	b.run([]scenario{
		{request: "GET /home", header: resident, status: 200, has: has(`"opt_out_of":"`+first, `"kind":"shedding"`, `"unheard":"start"`)},
		{request: "POST /home/sheds/" + first + "/opt-out", header: resident, status: 200, has: has("opted_out_until"), lacks: has(`"notice"`, "opt_out_of")},
		{request: "GET /commands/" + first, status: 200, has: has(`"declined":1`)},
		{request: "GET /commands/" + second, status: 200, has: has(`"declined":1`)},
		{request: "POST /devices/ac-2/deactivate", status: 200},
		{request: "GET /home", header: resident, status: 200, has: has("ac-2", `"kind":"deactivated"`)},
	})
}

func TestResidentSeesNothingFromBeforeADeviceMovedIn(t *testing.T) {
	b := newBench(t)
	former, present := b.newUser("bo", callers['R']), b.newUser("cy", access.Access{Role: access.Resident, HousingUnit: "oak-1"})
	before := time.Now()
	b.arrive(0, before.Add(-time.Hour), "former: on time")
	b.arrive(0, before.Add(4*time.Minute), "former: from a fast clock")
	b.reply(b.send(`{"name":"set_target","params":{"target_c":19.5},"target":{"device":"ac-1"}}`), 0, command.Succeeded, command.Remark{})
	b.run([]scenario{
		{request: "GET /home", header: former, status: 200, has: has(`"target_c":19.5`, "former")},
		{request: "PATCH /devices/ac-1", body: `{"housing_unit":"oak-1"}`, status: 200},
	})
	b.arrive(0, before, "former: late")
	b.arrive(0, time.Now(), "present")

	const readings = "GET /home/devices/ac-1/readings"
	b.run([]scenario{
		{request: "GET /home", header: present, status: 200, has: has("ac-1"), lacks: has("former", `"target_c":19.5`)},
		{request: readings + "?limit=1", header: present, status: 200, has: has("present"), lacks: has("former")},
		{request: readings + "?from=2020-01-01T00:00:00Z&cursor=1.0.0.0.0", header: present, status: 200, has: has("present"), lacks: has("former")},
		{request: readings + "?to=" + before.UTC().Format(time.RFC3339), header: present, status: 200, has: has(`"items":[]`)},
		{request: readings, header: former, status: 404},
		{request: "GET /devices/ac-1/readings", status: 200, has: has("on time", "fast clock", "late", "present")},
	})
}

package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// pagesOf reads a whole list, and requires that it takes several pages, each within the bound.
func pagesOf[T any](b *bench, path string) (items []T) {
	b.Helper()
	pages := 0
	for page := (api.Page[T]{}); pages == 0 || page.Next != ""; pages++ {
		status, _, body := b.do(scenario{request: "GET " + path + "?limit=1000&cursor=" + page.Next})
		if status != http.StatusOK || len(body) > 2<<20 {
			b.Fatalf("%s: status %d, with %d bytes", path, status, len(body))
		}
		page = api.Page[T]{}
		b.check(json.Unmarshal([]byte(body), &page))
		items = append(items, page.Items...)
	}
	if pages == 1 {
		b.Errorf("%s took only one page", path)
	}
	return items
}

func TestLargeRepliesAreListedAndExportedWholeInBoundedPages(t *testing.T) {
	t.Parallel()
	const devices = 10
	b := newBench(t)
	must(b.Import(t.Context(), api.Import{Content: numberedFleet(devices - 4)}))
	id := b.send(`{"name":"report_state","target":{"all":true}}`)
	resultOf := func(device int) string { return fmt.Sprintf(`"%d%s"`, device, strings.Repeat("x", 250_000)) }
	for device := range devices {
		b.reply(id, fleet.DeviceNumber(device), command.Succeeded, command.Remark{Result: json.RawMessage(resultOf(device))})
	}
	deliveries := pagesOf[api.Delivery](b, "/commands/"+id+"/deliveries")
	_, _, file := b.do(scenario{request: "GET /commands/" + id + "/deliveries.csv"})
	if rows := strings.Count(file, ",succeeded,"); len(deliveries) != devices || rows != devices {
		t.Fatalf("%d deliveries and %d rows, want %d", len(deliveries), rows, devices)
	}
	for device, delivery := range deliveries {
		if string(delivery.Result) != resultOf(device) {
			t.Errorf("%s has the result %.10s", delivery.Device, delivery.Result)
		}
	}
}

func TestCommandsWithLongListsAreListedWholeInBoundedPages(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	ids := []string{"ac-1"}
	for i := range 2000 {
		ids = append(ids, fmt.Sprintf("%0120d", i))
	}
	must(b.Import(t.Context(), api.Import{Content: []byte("id\n" + strings.Join(ids[1:], "\n"))}))
	var sent []string
	for range 9 {
		sent = append(sent, b.send(fmt.Sprintf(`{"name":"report_state","target":{"devices":%s}}`, must(json.Marshal(ids)))))
	}
	for _, path := range []string{"/devices/ac-1/mailbox", "/commands", "/devices/ac-1/commands"} {
		var listed []string
		for _, command := range pagesOf[api.Command](b, path) {
			if listed = append(listed, command.ID); !slices.Equal(command.Target.Devices, ids) {
				t.Errorf("%s shows a target of %d devices, want %d", path, len(command.Target.Devices), len(ids))
			}
		}
		if !strings.HasSuffix(path, "mailbox") {
			slices.Reverse(listed)
		}
		if !slices.Equal(listed, sent) {
			t.Errorf("%s lists %v, want %v", path, listed, sent)
		}
	}
}

// Allocations stand for the commands that are read, so no other test may run meanwhile.
func TestRoutesThatEveryPageFollowsReadNoOrdinaryCommand(t *testing.T) {
	const ordinary = 200
	b := newBench(t)
	emergency := b.send(`{"name":"shed","params":{"target_c":27},"target":{"all":true},"for":"1h","priority":"emergency"}`)
	allocations := func() float64 {
		return testing.AllocsPerRun(5, func() {
			b.run([]scenario{{request: "GET /emergencies", status: 200, has: has(emergency)}, {request: "GET /hold", status: 200}})
		})
	}
	before := allocations()
	for range ordinary {
		b.send(`{"name":"blink","target":{"device":"ac-1"},"for":"1h"}`)
	}
	if after := allocations(); after > before+ordinary {
		t.Errorf("the routes allocate %.0f times beside %d timed commands, and %.0f times without them", after, ordinary, before)
	}
}

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestWhatFirmwareSendsIsKeptUsedAndFlagged(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	for _, id := range s.enroll(3) {
		_, err := api.Call[api.Device](t.Context(), s.api, http.MethodPatch, api.Path("/devices", id), api.ProfileEdit{RatedKW: new(5.0)})
		must(t, err)
	}
	sound, odd, broken := s.listen("ac-0", v5), s.connect("ac-1", v5), s.connect("ac-2", v5)
	at := time.Now().Add(-time.Minute).UTC().Truncate(time.Millisecond)
	for range 2 {
		sound.report(fmt.Sprintf(`{"seq":1,"time":%d,"power_kw":"1.2","temperature":24,"meter":12123731000000000123}`+"\x00", at.UnixMilli()))
		broken.report(`{"temperature":-127,"power_kw":-8388.608,"state":"cooling"}`)
	}
	odd.report(`[{"temperature":nan,"humidity":40},{"time":"18:28","state":"cooling "}]`)

	if got := s.readings("ac-0"); len(got) != 1 || string(got[0]["meter"]) != "12123731000000000123" || string(got[0]["time"]) != `"`+at.Format(time.RFC3339Nano)+`"` {
		t.Errorf("the sound device has %s", got)
	}
	if got := s.readings("ac-1"); len(got) != 2 || got[0]["temperature"] != nil || string(got[1]["device.time"]) != `"18:28"` {
		t.Errorf("the odd device has %s", got)
	}
	if got := s.readings("ac-2")[0]; string(got["temperature"]) != "-127" || string(got["implausible"]) != `["temperature","power_kw"]` {
		t.Errorf("the broken device has %s", got)
	}
	load, err := s.api.Load(t.Context(), api.Group{})
	if err != nil || load.PowerKW.Sum != 1.2+5 || load.Temperature.Mean != 24 {
		t.Errorf("the load is %+v, %v", load, err)
	}

	s.awaitTrace("ac-1", device.TraceFlagged, "18:28")
	s.awaitTrace("ac-2", device.TraceFlagged, "-127")
	testbed.Eventually(t, "the counts", func() bool {
		flagged, err := api.Collect(s.api.Devices(t.Context(), api.DeviceFilter{Flagged: "true"}), 0)
		return err == nil && len(flagged) == 2 && flagged[0].Flagged == 1 && flagged[1].Flagged == 2
	})
	if listed := s.cli("devices", "list", "--flagged"); strings.Contains(listed, "ac-0") || !strings.Contains(listed, "2 flagged") {
		t.Errorf("the list is\n%s", listed)
	}

	sent := s.send(`{"name":"report_state","target":{"device":"ac-0"}}`)
	must(t, sound.post(sound.topic("replies"), `{"id":"`+sound.next().ID+`","status":"succeeded","result":{"t":nan}}`+"\x00"))
	s.awaitCounts(sent.ID, command.Counts{command.Succeeded: 1})
}

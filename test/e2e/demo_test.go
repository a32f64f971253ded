package e2e

import (
	"net"
	"net/http"
	"regexp"
	"testing"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestDemoShedsItsLoadThoughItsPortsAreTaken(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	demo := launch(t, nil, program, "demo", "--devices", "40", "--http", taken.Addr().String(), "--mqtt", taken.Addr().String())
	demo.awaitOutput(t, "Ctrl-C stops")
	export := regexp.MustCompile(`export KINGFLEET_URL=(\S+) KINGFLEET_TOKEN=(\S+)`).FindStringSubmatch(demo.output.String())
	s := &server{t: t, api: &api.Client{URL: export[1], Token: export[2]}}

	loadKW := func() float64 {
		load, err := api.Call[struct {
			PowerKW struct{ Sum float64 } `json:"power_kw"`
		}](t.Context(), s.api, http.MethodGet, "/load", nil)
		must(t, err)
		return load.PowerKW.Sum
	}
	if home, err := api.Get[api.HousingUnit](t.Context(), s.api, "/housing-units/hazel-4"); err != nil || !home.Exempt || len(home.Devices) != 2 {
		t.Errorf("got %+v, error %v; want an exempt home with two units", home, err)
	}
	testbed.Eventually(t, "the old units to take their configuration", func() bool {
		c, err := api.Get[api.Configuration](t.Context(), s.api, "/configurations/compressor-delay")
		must(t, err)
		return c.Total > 0 && c.Counts.InSync == c.Total
	})
	var before float64
	testbed.Eventually(t, "the fleet to draw power", func() bool { before = loadKW(); return before > 40 })
	s.cli("send", "shed", "--all", "--emergency", "--param", "target_c=27", "--for", "2h", "--yes", "--wait")
	testbed.Eventually(t, "the load to halve", func() bool { return loadKW() < before/2 })
	demo.terminate(t)
}

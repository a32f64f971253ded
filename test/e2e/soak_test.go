package e2e

import (
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	sim "github.com/kingfleet/kingfleet/firmware-sim"
	"github.com/kingfleet/kingfleet/internal/api"
)

var (
	soakLength = flag.Duration("soak.length", 30*time.Minute, "how long BenchmarkSoak lasts")
	soakSeed   = flag.Uint64("soak.seed", 1, "picks BenchmarkSoak's houses and deeds")
)

const (
	soakHouses   = 150 // simulated air conditioners
	soakVisitors = 20  // devices that come and go rudely
	deedInterval = 100 * time.Millisecond
)

// A level is a measure of the server that must stay flat.
type level struct {
	name    string
	metric  string
	unit    float64
	slack   float64 // in units, on top of a tenth
	samples []float64
}

// trend compares the second quarter of the samples with the last. The first is
// the warm-up, and medians pass over the peaks of the work itself.
func (l *level) trend() (early, late float64, grew bool) {
	quarter := len(l.samples) / 4
	median := func(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[quarter/2] }
	early, late = median(l.samples[quarter:2*quarter]), median(l.samples[len(l.samples)-quarter:])
	return early, late, late > early*1.1+l.slack
}

func TestSoakTellsGrowthFromWarmUpAndPeaks(t *testing.T) {
	for want, samples := range map[bool][]float64{
		false: {10, 40, 80, 100, 101, 100, 100, 99, 100, 300, 102, 100},
		true:  {100, 105, 110, 115, 120, 125, 130, 135, 140, 145, 150, 155},
	} {
		if _, _, grew := (&level{samples: samples, slack: 5}).trend(); grew != want {
			t.Errorf("%v: grew is %v", samples, grew)
		}
	}
}

// BenchmarkSoak keeps a server lightly busy, and fails if it grows. `make soak` runs it.
func BenchmarkSoak(b *testing.B) {
	if *soakLength < time.Minute {
		b.Fatal("give a length of a minute or more")
	}
	s := startServer(b, "--command-retention", "1m", "--run-retention", "1m", "--rollup-window", "1m")
	ids := s.enroll(soakHouses + soakVisitors)
	startHouses(b, s, ids[:soakHouses])
	s.addJob(`{"name":"poll","cron":"*/2 * * * * ?","command":{"name":"report_state","ttl":"10s","target":{"device":"ac-0"}}}`)
	s.addJob(`{"name":"script","cron":"*/5 * * * * ?","script":%q}`, `fleet.Device("ac-1").Send("report_state", nil)`)

	levels := []*level{
		// The collector's goal is twice the live heap. Resident memory would count the data files, which do grow.
		{name: "live heap, MiB", metric: "go_memstats_next_gc_bytes", unit: 2 << 20, slack: 2},
		{name: "goroutines", metric: "go_goroutines", unit: 1, slack: 5},
		{name: "open files", metric: "process_open_fds", unit: 1, slack: 5},
	}
	doer := &doer{server: s, dice: rand.New(rand.NewPCG(*soakSeed, 0)), houses: ids[:soakHouses], visitors: ids[soakHouses:]}
	var latest map[string]float64
	deeds, samples, reports := time.Tick(deedInterval), time.Tick(time.Second), time.Tick(*soakLength/10)
	for began := time.Now(); time.Since(began) < *soakLength; {
		select {
		case <-deeds:
			doer.act()
		case <-samples:
			latest = s.metrics()
			for _, l := range levels {
				if latest[l.metric] == 0 {
					b.Fatalf("the server does not show %s", l.metric)
				}
				l.samples = append(l.samples, latest[l.metric]/l.unit)
			}
		case <-reports:
			fmt.Printf("%8v", time.Since(began).Round(time.Second))
			for _, l := range levels {
				fmt.Printf("   %s %.1f", l.name, latest[l.metric]/l.unit)
			}
			fmt.Println()
		}
	}

	for _, work := range []string{
		"kingfleet_readings_stored_total", "kingfleet_replies_stored_total", `kingfleet_runs_total{status="succeeded"}`,
		`kingfleet_disconnects_total{cause="broken"}`, "process_cpu_seconds_total",
	} {
		if fmt.Printf("%s %.0f\n", work, latest[work]); latest[work] == 0 {
			b.Errorf("%s is 0, so the soak shows nothing", work)
		}
	}
	for _, l := range levels {
		early, late, grew := l.trend()
		if fmt.Printf("%s: %.1f in the second quarter, %.1f in the last\n", l.name, early, late); grew {
			b.Errorf("%s grew; the seed was %d", l.name, *soakSeed)
		}
	}
}

func startHouses(t testing.TB, s *server, ids []string) {
	config := sim.Config{Broker: s.mqtt, Seed: *soakSeed, ReportInterval: 10 * time.Second, Decline: 0.1, Log: slog.New(slog.DiscardHandler)}
	for _, id := range ids {
		config.Devices = append(config.Devices, sim.Credential{ID: id, Key: keyOf(id)})
	}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		if err := sim.Run(t.Context(), config); err != nil && t.Context().Err() == nil {
			t.Error(err)
		}
	})
}

// A doer does what devices and operators do, at random.
type doer struct {
	*server
	dice             *rand.Rand
	houses, visitors []string
	count            int
}

func (d *doer) pick(ids []string) string { return ids[d.dice.IntN(len(ids))] }

func (d *doer) act() {
	d.count++
	switch roll := d.dice.IntN(200); {
	case roll < 70:
		d.visit()
	case roll < 120:
		d.send(`{"name":"report_state","ttl":"10s","target":{"device":%q}}`, d.pick(d.houses))
	case roll < 150:
		d.postReading()
	case roll < 170:
		d.displace(d.pick(d.houses))
	case roll < 185:
		stranger, _, err := dial(d.t, d.mqtt, d.pick(d.visitors), "wrong", v311)
		must(d.t, err)
		stranger.hangUp()
	case roll < 196:
		d.readings(d.pick(d.houses))
	case roll < 198:
		d.tryJob()
	default:
		d.hold()
	}
}

// visit leaves a command unanswered and a reading unacknowledged.
func (d *doer) visit() {
	visitor := d.listen(d.pick(d.visitors), []byte{v311, v5}[d.dice.IntN(2)])
	d.send(`{"name":"ping","ttl":"5s","target":{"device":%q}}`, visitor.id)
	must(d.t, visitor.post(visitor.topic("telemetry"), `{"power_kw":1}`))
	visitor.hangUp()
}

// displace logs in as a house, whose own agent must then come back, and may do so before the CONNACK.
func (d *doer) displace(id string) {
	if double, _, _ := dial(d.t, d.mqtt, id, keyOf(id), v5); double != nil {
		double.hangUp()
	}
}

func (d *doer) postReading() {
	request, err := http.NewRequest(http.MethodPost, d.api.URL+"/device/v1/telemetry", strings.NewReader(`{"power_kw":2}`))
	must(d.t, err)
	id := d.pick(d.visitors)
	request.SetBasicAuth(id, keyOf(id))
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	must(d.t, err)
	must(d.t, response.Body.Close())
}

func (d *doer) tryJob() {
	job := d.addJob(`{"name":"passing %d","cron":"0 0 0 * * ?","script":"return 1"}`, d.count)
	_, err := api.Post[api.Run](d.t.Context(), d.api, api.Path("/jobs", job.ID, "run"), api.RunParams{})
	must(d.t, err)
	must(d.t, d.api.Delete(d.t.Context(), api.Path("/jobs", job.ID)))
}

// hold sends a timed command. A shed would be kept for a day, whatever the retention.
func (d *doer) hold() {
	held := d.send(`{"name":"precool","params":{"offset_c":2},"ends_at":%q,"replace_key":"soak","target":{"all":true}}`,
		time.Now().Add(20*time.Second).Format(time.RFC3339))
	if d.dice.IntN(2) == 0 {
		_, err := api.Post[api.Command](d.t.Context(), d.api, api.Path("/commands", held.ID, "cancel"), nil)
		must(d.t, err)
	}
}

package homestest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/service/devices"
	"github.com/kingfleet/kingfleet/internal/service/servicetest"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
	"github.com/kingfleet/kingfleet/test/testbed"
)

var seeds = flag.Int("seeds", 4, "how many towns to play on each store")

const (
	homeCount, unitCount = 5, 8
	movesPerTown         = 120
	day                  = 24 * time.Hour

	// Devices that never connect make a broadcast wide, which the stores index otherwise.
	absentDevices = 300
)

func TestNoExemptHomeIsCurtailedAndNoHomePassesItsLimits(t *testing.T) {
	database := testbed.Postgres(t)
	stores := map[string]func(*testing.T) func() (store.Backend, error){
		"bbolt": func(t *testing.T) func() (store.Backend, error) {
			dir := t.TempDir()
			return func() (store.Backend, error) { return bolt.Open(dir) }
		},
		"PostgreSQL": func(t *testing.T) func() (store.Backend, error) {
			url := database.NewDatabase(t)
			return func() (store.Backend, error) { return postgres.Open(t.Context(), url) }
		},
	}
	for name, create := range stores {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seen := make(map[string]int)
			for seed := range *seeds {
				t.Run(fmt.Sprint(seed), func(t *testing.T) { newTown(t, create(t), uint64(seed), seen).play() })
			}
			for _, what := range []string{"shed", "emergency after an opt-out", "exempt", "near the limit", string(command.LimitDay), string(command.LimitOptOut)} {
				if seen[what] == 0 {
					t.Errorf("no town showed %q, so the rules held for nothing; they showed %v", what, seen)
				}
			}
		})
	}
}

// A town is a server, its units, and a model of what each home has been promised.
type town struct {
	server
	lots  *rand.Rand
	units []*unit
	sent  []*command.Record
	diary []string
	seen  map[string]int

	homeOf     map[*unit]string
	exempted   map[string]bool
	optedOutAt map[string]time.Time
	heldAt     map[string][]time.Time // each minute of the last day under an ordinary shed
}

func newTown(t *testing.T, open func() (store.Backend, error), seed uint64, seen map[string]int) *town {
	town := &town{
		server: server{T: t, open: open, now: time.Date(2030, 7, 1, 12, 0, 0, 0, time.UTC)},
		lots:   rand.New(rand.NewPCG(seed, 0)), seen: seen,
		homeOf: make(map[*unit]string), exempted: make(map[string]bool),
		optedOutAt: make(map[string]time.Time), heldAt: make(map[string][]time.Time),
	}
	town.restart()
	t.Cleanup(func() { town.must(town.store.Close()) })
	absent := make([]device.Enrollment, absentDevices)
	for i := range absent {
		absent[i].ID = fmt.Sprint("absent-", i)
	}
	_, err := town.Devices.Import(t.Context(), servicetest.Operator, absent, devices.ImportOptions{})
	town.must(err)
	for i := range unitCount {
		town.install(fmt.Sprint("ac-", i), fmt.Sprint("home-", i%homeCount))
	}
	return town
}

func (t *town) play() {
	for range movesPerTown {
		for _, u := range t.units {
			u.run(t.now)
			t.judgeSettings(u, t.now)
		}
		t.settle()
		oneOf(t, moves...)(t)
		t.settle()
		for range oneOf(t, 0, 1, 5, 20, 45, 120) {
			t.judgeMinute(t.now.Add(5 * time.Second))
			t.now = t.now.Add(time.Minute)
		}
	}
}

func (t *town) settle() {
	for _, u := range t.units {
		u.foresee(t.now)
	}
	t.serve(t.units, t.judgeOrder)
}

func (t *town) note(format string, args ...any) {
	t.diary = append(t.diary, t.now.Format("Jan 2 15:04 ")+fmt.Sprintf(format, args...))
}

func (t *town) broken(u *unit, promise string) {
	t.Helper()
	t.Fatalf("%s\n%v: %s of %s %s; it is under %+v", strings.Join(t.diary, "\n"), t.now, u.id, t.homeOf[u], promise, u.acting)
}

func (t *town) judgeOrder(u *unit, o *order) {
	t.note("    %s gets %s %d %v", u.id, o.Name, o.Seq, o.Params.ResumeWithin)
	if o.Name == aircon.Restore && u.held() && o.ends(u.acting) && u.share == 1 && u.acting.releaseAt.After(u.freeBy.Add(2*time.Second)) {
		t.broken(u, "is held longer for a restore")
	}
	if u.held() && o.ends(u.acting) && o.Name == aircon.Restore && u.wasInEmergency {
		u.acting.Priority = command.Emergency // whose cancel may have come first, but whose return this is
	}
	t.judgeSettings(u, t.now)
}

func (t *town) optedOut(u *unit, now time.Time) bool {
	return now.Before(t.optedOutAt[t.homeOf[u]].Add(day))
}

func (t *town) judgeSettings(u *unit, now time.Time) {
	for _, o := range u.obeyed {
		if !u.behind && t.record(o).Imposed() && (t.exempted[t.homeOf[u]] || t.optedOut(u, now)) {
			t.broken(u, "is switched off though exempt or opted out")
		}
	}
	u.obeyed = nil
}

func (t *town) record(o *order) *command.Record {
	return t.sent[slices.IndexFunc(t.sent, func(r *command.Record) bool { return r.ID == o.ID })]
}

func (t *town) judgeMinute(now time.Time) {
	for _, u := range t.units {
		u.run(now)
		t.judgeSettings(u, now)
		switch home, optedOut := t.homeOf[u], t.optedOut(u, now); {
		case u.behind:
		case t.exempted[home] && u.held():
			t.broken(u, "is curtailed though exempt")
		case t.exempted[home]:
			t.seen["exempt"]++
		case optedOut && u.heldBy(command.Normal):
			t.broken(u, "is curtailed though it opted out")
		case optedOut && u.held():
			t.seen["emergency after an opt-out"]++
		case u.heldBy(command.Normal):
			t.seen["shed"]++
			t.judgeHours(u, now)
		}
	}
}

func (t *town) judgeHours(u *unit, now time.Time) {
	held := slices.DeleteFunc(t.heldAt[t.homeOf[u]], func(at time.Time) bool { return now.Sub(at) >= day })
	held = slices.Compact(append(held, now))
	t.heldAt[t.homeOf[u]] = held
	switch total := time.Duration(len(held)) * time.Minute; {
	case total > t.Commands.Limits.PerDay:
		t.broken(u, "has been held for "+total.String()+" in a day")
	case total > t.Commands.Limits.PerDay-time.Hour:
		t.seen["near the limit"]++
	}
}

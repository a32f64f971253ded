package configurations

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/configuration"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/guard"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/service/commands"
	"github.com/kingfleet/kingfleet/internal/service/devices"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
	"github.com/kingfleet/kingfleet/test/testbed"
)

var (
	operator = access.Actor{Kind: access.ByPerson, Name: "ada"}.Caller()
	everyone = fleet.Target{All: true}
)

// A unit is firmware that takes its mailbox in order. Tests judge by the values that it ends up with.
type unit struct {
	*device.Device
	values   map[string]json.RawMessage
	received int
	away     bool
	mute     bool   // it acknowledges, and never replies
	refusal  string // the reason with which it fails
}

// A town is units, a real store, and a reconciler whose clock the test moves.
type town struct {
	testing.TB
	*Service
	devices    *devices.Service
	reconciler *reconciler
	lease      fleet.Lease
	now        time.Time
	units      map[string]*unit
}

// onBothStores runs each scenario on a new town of the units a to d. The first two are of the model X.
func onBothStores(t *testing.T, scenarios map[string]func(*town)) {
	t.Parallel()
	server := testbed.Postgres(t)
	for name, scenario := range scenarios {
		t.Run(name+"/bolt", func(t *testing.T) { scenario(onBolt(t).with("a", "b", "c", "d")) })
		t.Run(name+"/postgres", func(t *testing.T) {
			core := must(postgres.Open(t.Context(), server.NewDatabase(t)))
			defer core.Close()
			scenario(newTown(t, core).with("a", "b", "c", "d"))
		})
	}
}

func onBolt(tb testing.TB) *town {
	core := must(bolt.Open(tb.TempDir()))
	tb.Cleanup(func() { core.Close() })
	return newTown(tb, core)
}

func newTown(tb testing.TB, backend store.Backend) *town {
	core := store.New(backend)
	enrolled := registry.New(core)
	w := &town{TB: tb, now: time.Now(), units: map[string]*unit{}}
	w.Service = New(core, enrolled, commands.New(core, enrolled, guard.DefaultLimits))
	w.devices = devices.New(core, nil, enrolled, device.DefaultScaleUnitSize)
	w.restart()
	return w
}

// restart leaves only what is stored, under a new lease.
func (w *town) restart() {
	w.lease = must(w.store.ClaimSlots(w.Context(), "node", []fleet.Lease{w.lease}))[0]
	w.reconciler = w.newReconciler(func() time.Time { return w.now })
}

func (w *town) with(ids ...string) *town {
	for _, id := range ids {
		w.enroll(id, map[bool]string{true: "X", false: "Y"}[len(w.units) < 2])
		w.units[id] = &unit{Device: w.registry.Find(id), values: map[string]json.RawMessage{}}
	}
	return w
}

func (w *town) enroll(id, model string) {
	edit := device.ProfileEdit{HousingUnit: &id, Attributes: map[string]string{"model": model}}
	must(w.devices.Import(w.Context(), operator, []device.Enrollment{{ID: id, ProfileEdit: edit}}, devices.ImportOptions{}))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *town) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func where(query string) fleet.Target { return fleet.Target{Where: &query} }

func (w *town) save(name string, target fleet.Target, priority int, values string) Report {
	return must(w.Save(w.Context(), operator, Order{Name: name, Spec: configuration.Spec{Target: target, Priority: priority, Values: json.RawMessage(values)}}))
}

// stage saves a configuration that goes to one unit in four first, and stops at any failure.
func (w *town) stage(name, values string) {
	plan := &command.RolloutPlan{Waves: []float64{25}, Pause: fleet.Duration(time.Minute), MaxFailedPercent: new(0.0)}
	must(w.Save(w.Context(), operator, Order{Name: name, Spec: configuration.Spec{Target: everyone, Values: json.RawMessage(values), Rollout: plan}}))
}

func (w *town) round() {
	w.Helper()
	w.check(w.reconciler.round(w.Context(), w.lease))
}

// pass lets some time go by, in so many steps. In each, the server does its upkeep and the units answer.
func (w *town) pass(length time.Duration, steps int) {
	w.Helper()
	for range steps {
		w.now = w.now.Add(length / time.Duration(steps))
		online := roaring.New()
		for _, u := range w.units {
			if !u.away {
				online.Add(u.Number)
			}
		}
		w.check(w.store.SavePresence(w.Context(), "node", online, nil))
		w.check(w.store.ExpireCommands(w.Context(), w.now))
		w.round()
		w.deliver()
	}
	w.round()
}

func (w *town) settle() { w.pass(4*time.Second, 2) }

func (w *town) deliver() {
	live, _, err := w.store.LiveCommands(w.Context())
	w.check(err)
	slices.SortFunc(live, func(a, b *command.Record) int { return command.InSendingOrder(&a.Command, &b.Command) })
	for _, c := range live {
		var receipts []command.Receipt
		for _, u := range w.units {
			if state, _ := c.Ledger.StateOf(u.Number); u.away || state != command.Queued || !c.WaitsFor(u.Number, c.Mailing(), w.now) {
				continue
			}
			receipt := command.Receipt{CommandID: c.ID, Device: u.Number, State: command.Succeeded, Remark: command.Remark{Reason: u.refusal}, Lease: w.lease}
			switch u.received++; {
			case u.mute:
				receipt.State = command.Delivered
			case u.refusal != "":
				receipt.State = command.Failed
			default:
				w.check(json.Unmarshal(c.Params, &u.values))
			}
			receipts = append(receipts, receipt)
		}
		must(w.store.RecordReceipts(w.Context(), receipts, w.now))
	}
}

func (w *town) report(id, fields string) {
	w.now = w.now.Add(10 * time.Millisecond)
	w.registry.Reported.Take([]reading.Reading{{Device: w.units[id].Number, Time: w.now, ReceivedAt: w.now, Fields: reading.Fields(fields)}}, w.now)
	w.now = w.now.Add(10 * time.Millisecond)
}

func (w *town) sent() []*command.Record {
	return must(w.store.ListCommands(w.Context(), store.CommandQuery{Limit: 1000}))
}

func (w *town) standing(id string) Standing {
	return must(w.Standings(w.Context(), operator, w.units[id].Number))[0]
}

// want compares what each unit shows, in order of id.
func (w *town) want(show func(id string, u *unit) any, want string) {
	w.Helper()
	var got []string
	for _, id := range slices.Sorted(maps.Keys(w.units)) {
		got = append(got, fmt.Sprint(show(id, w.units[id])))
	}
	w.equal(strings.Join(got, " "), want)
}

func values(_ string, u *unit) any   { return string(must(json.Marshal(u.values))) }
func received(_ string, u *unit) any { return u.received }

func (w *town) sync(id string, _ *unit) any { return w.standing(id).Sync }

func (w *town) equal(got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Fatalf("got %v, want %v", got, want)
	}
}

// holders counts the units that have some values.
func (w *town) holders(want string) (count int) {
	for id, u := range w.units {
		if values(id, u) == want {
			count++
		}
	}
	return count
}

package homestest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/service/commands"
	"github.com/kingfleet/kingfleet/internal/service/devices"
	"github.com/kingfleet/kingfleet/internal/service/servicetest"
)

// moves are what people and networks do, the likelier ones listed more than once.
var moves = []func(*town){
	(*town).shed, (*town).shed, (*town).shed, (*town).shed, (*town).shed, (*town).shed,
	(*town).emergency, (*town).switchOff, (*town).restore, (*town).cancel, (*town).optOut,
	(*town).exempt, (*town).move, (*town).importFile, (*town).replace,
	(*town).comeOrGo, (*town).comeOrGo, (*town).comeOrGo, (*town).reboot,
}

func oneOf[T any](t *town, choices ...T) T { return choices[t.lots.IntN(len(choices))] }

func minutes(count int) *fleet.Duration {
	return new(fleet.Duration(time.Duration(count) * time.Minute))
}

func (t *town) anyUnit() *unit    { return oneOf(t, t.units...) }
func (t *town) anyHome() string   { return fmt.Sprint("home-", t.lots.IntN(homeCount)) }
func (t *town) anyFeeder() string { return oneOf(t, "north", "south") }

func (t *town) anyTarget() fleet.Target {
	return oneOf(t,
		fleet.Target{All: true}, fleet.Target{Feeder: new(t.anyFeeder())}, fleet.Target{HousingUnit: new(t.anyHome())},
		fleet.Target{Device: &t.anyUnit().id}, fleet.Target{Devices: []string{t.anyUnit().id, t.anyUnit().id}})
}

func (t *town) anyReturn() string { return oneOf(t, "0s", "10m", "30m", "1h", "3h") }

// send lets the server refuse, as it should some of what is drawn.
func (t *town) send(request command.Request, params string, args ...any) *command.Record {
	request.Params, request.Target = json.RawMessage(fmt.Sprintf(params, args...)), t.anyTarget()
	by := access.Actor{Kind: oneOf(t, access.ByPerson, access.ByJob)}
	record, err := t.Commands.Send(t.Context(), by.Caller(), commands.Order{Request: request})
	asked, _ := json.Marshal(request)
	if fleet.IsRefusal(err) {
		t.note("refused %s: %v", asked, err)
		return nil
	}
	t.must(err)
	t.note("%s sent %d: %s", by.Kind, record.Seq, asked)
	t.sent = append(t.sent, record)
	for limit, count := range record.Ledger.LimitedBy() {
		t.seen[string(limit)] += count
	}
	return record
}

func (t *town) anyShed(priority command.Priority) command.Request {
	return command.Request{
		Name: aircon.Shed, Priority: priority, For: minutes(oneOf(t, 20, 60, 120, 180, 300, 400)), ReplaceKey: oneOf(t, "", "", "a", "b"),
		StartsAt: oneOf(t, time.Time{}, time.Time{}, t.now.Add(time.Hour), t.now.Add(20*time.Hour)),
	}
}

func (t *town) shed() {
	t.send(t.anyShed(command.Normal), `{"duty_percent":0,"resume_within":%q}`, t.anyReturn())
}

func (t *town) emergency() {
	t.send(t.anyShed(command.Emergency), `{"duty_percent":0,"resume_within":%q}`, t.anyReturn())
}

func (t *town) switchOff() {
	t.send(command.Request{Name: aircon.SetMode, TTL: minutes(600), StartsAt: oneOf(t, time.Time{}, t.now.Add(2*time.Hour))}, `{"mode":"off"}`)
}

func (t *town) restore() {
	t.send(command.Request{Name: aircon.Restore, Priority: oneOf(t, command.Normal, command.Emergency)}, `{"resume_within":%q}`, t.anyReturn())
}

func (t *town) cancel() {
	if len(t.sent) > 0 {
		record := oneOf(t, t.sent[max(0, len(t.sent)-4):]...)
		t.note("cancel %d", record.Seq)
		_, err := t.Commands.Cancel(t.Context(), servicetest.Operator, record.ID)
		stored, lookupErr := t.Commands.Command(t.Context(), servicetest.Operator, record.ID)
		t.must(lookupErr)
		if stored.Ending.ReplacedBy == "" {
			t.must(err)
		} else if !errors.Is(err, fleet.ErrConflict) {
			t.Fatalf("the cancel of a replaced command got %v", err)
		}
	}
}

// optOut is a resident's, of one of the sheds that their unit has.
func (t *town) optOut() {
	u := t.anyUnit()
	for _, o := range u.orders {
		if home := t.homeOf[u]; o.Name == aircon.Shed && o.Priority == command.Normal && !o.withdrawn && t.now.Before(o.EndsAt) && !u.behind && u.online {
			t.note("%s opts out of %d", home, o.Seq)
			t.must(t.Commands.OptOut(t.Context(), servicetest.Operator, o.ID, t.members(home)))
			t.optedOutAt[home] = t.now
			t.changed(home)
			binding := u.emergencies(t.now)
			if t.settle(); !slices.Equal(binding, u.emergencies(t.now)) {
				t.broken(u, "has opted out of an emergency")
			}
			return
		}
	}
}

func (t *town) exempt() {
	u := t.anyUnit()
	home, exempt := t.homeOf[u], !t.exempted[t.homeOf[u]] && t.lots.IntN(2) == 0
	t.note("%s exempt: %v", home, exempt)
	var err error
	if t.lots.IntN(2) == 0 {
		_, err = t.Devices.SetExempt(t.Context(), servicetest.Operator, home, exempt)
	} else {
		_, err = t.Devices.Edit(t.Context(), servicetest.Operator, u.id, device.ProfileEdit{Exempt: &exempt})
	}
	t.must(err)
	t.exempted[home] = exempt
	t.changed(home)
}

func (t *town) move() {
	u, home, feeder := t.anyUnit(), t.anyHome(), t.anyFeeder()
	t.note("%s moves to %s on %s", u.id, home, feeder)
	edit := device.ProfileEdit{HousingUnit: &home, Feeder: &feeder}
	var err error
	if t.lots.IntN(2) == 0 {
		_, err = t.Devices.Edit(t.Context(), servicetest.Operator, u.id, edit)
	} else {
		_, err = t.Devices.Import(t.Context(), servicetest.Operator, []device.Enrollment{{ID: u.id, ProfileEdit: edit}}, devices.ImportOptions{})
	}
	t.must(err)
	t.exempted[home] = t.exempted[home] || t.exempted[t.homeOf[u]]
	t.homeOf[u] = home
	t.changed(home)
}

// importFile is of a stale file, which says that nobody is exempt, but for one unit.
func (t *town) importFile() {
	medical := t.anyUnit()
	var rows []device.Enrollment
	for _, u := range t.units {
		rows = append(rows, device.Enrollment{ID: u.id, ProfileEdit: device.ProfileEdit{Exempt: new(u == medical)}})
	}
	options := devices.ImportOptions{EndExemptions: t.lots.IntN(2) == 0}
	_, err := t.Devices.Import(t.Context(), servicetest.Operator, rows, options)
	t.note("import that exempts %s, %+v: %v", medical.id, options, err)
	if fleet.IsRefusal(err) && !options.EndExemptions {
		return
	}
	t.must(err)
	for _, u := range t.units {
		t.exempted[t.homeOf[u]] = t.exempted[t.homeOf[u]] && !options.EndExemptions
	}
	t.exempted[t.homeOf[medical]] = true
	t.changed(t.homeOf[medical])
}

// replace deletes a unit, and installs a new one that says that it is not exempt.
func (t *town) replace() {
	old := t.anyUnit()
	t.note("%s is replaced", old.id)
	t.must(t.Devices.Delete(t.Context(), servicetest.Operator, old.id))
	t.units = slices.DeleteFunc(t.units, func(u *unit) bool { return u == old })
	t.install(old.id, t.homeOf[old])
}

func (t *town) install(id, home string) {
	enrolled, err := t.Devices.Enroll(t.Context(), servicetest.Operator, device.Enrollment{ID: id, ProfileEdit: device.ProfileEdit{
		HousingUnit: &home, Feeder: new(t.anyFeeder()), Exempt: new(false),
	}})
	t.must(err)
	u := &unit{id: id, device: &enrolled.Device, share: oneOf(t, 1, 1, 0.5), online: true}
	t.units, t.homeOf[u] = append(t.units, u), home
}

func (t *town) comeOrGo() {
	for _, u := range t.units {
		if was := u.online; t.lots.IntN(3) == 0 {
			if u.online = t.lots.IntN(3) > 0; u.online != was {
				t.note("%s online: %v", u.id, u.online)
			}
		}
	}
}

func (t *town) reboot() {
	t.note("restart")
	t.restart()
}

// changed excuses a home's units until they can hear of a change.
func (t *town) changed(home string) {
	for _, u := range t.units {
		u.behind = u.behind || t.homeOf[u] == home
	}
}

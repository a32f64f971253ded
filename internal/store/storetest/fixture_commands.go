package storetest

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandrules"
)

// A request is a broadcast from a person, until its methods say otherwise.
type request struct {
	command.Request
	by access.ActorKind
}

func named(name string) request {
	return request{command.Request{Name: name, Target: fleet.Target{All: true}}, access.ByPerson}
}

// plain is an untimed command, which expires in an hour.
func plain() request { return named("blink") }

// shed lasts two hours.
func shed() request { return named(aircon.Shed).params(`{"target_c":27}`).lasting(2 * time.Hour) }

func (r request) params(text string) request      { r.Params = json.RawMessage(text); return r }
func (r request) lasting(d time.Duration) request { r.For = new(fleet.Duration(d)); return r }
func (r request) ttl(d time.Duration) request     { r.TTL = new(fleet.Duration(d)); return r }
func (r request) starting(t time.Time) request    { r.StartsAt = t; return r }
func (r request) keyed(key string) request        { r.ReplaceKey = key; return r }
func (r request) emergency() request              { r.Priority = command.Emergency; return r }
func (r request) to(target fleet.Target) request  { r.Target = target; return r }
func (r request) fromJob() request                { r.by = access.ByJob; return r }

func (f *fixture) submission(r request, audience ...fleet.DeviceNumber) commandrules.Submission {
	f.Helper()
	command := must(r.Command(access.Actor{Kind: r.by, Name: "tester"}, f.now))(f)
	return commandrules.Submission{Command: command, Audience: roaring.BitmapOf(audience...)}
}

func (f *fixture) accept(s commandrules.Submission) *command.Record {
	f.Helper()
	return must(f.store.AcceptCommand(f.ctx, s))(f)
}

func (f *fixture) send(r request, audience ...fleet.DeviceNumber) *command.Record {
	f.Helper()
	return f.accept(f.submission(r, audience...))
}

var canceler = access.Actor{Kind: access.ByPerson, Name: "canceler"}

func (f *fixture) cancel(r *command.Record) *command.Record {
	f.Helper()
	return must(f.store.CancelCommand(f.ctx, r.ID, canceler, f.now))(f)
}

func (f *fixture) expire() {
	f.Helper()
	f.ok(f.store.ExpireCommands(f.ctx, f.now))
}

func (f *fixture) record(receipts ...command.Receipt) (strays []command.Receipt) {
	f.Helper()
	return must(f.store.RecordReceipts(f.ctx, receipts, f.now))(f)
}

// hear records the same receipt from each device, under the lease of a slot that nobody has claimed.
func (f *fixture) hear(r *command.Record, state command.DeliveryState, devices ...fleet.DeviceNumber) {
	f.Helper()
	var receipts []command.Receipt
	for _, device := range devices {
		receipts = append(receipts, command.Receipt{CommandID: r.ID, Device: device, State: state})
	}
	f.equal("strays", len(f.record(receipts...)), 0)
}

// sendAndFail sends a command that each device fails, with the reason "no".
func (f *fixture) sendAndFail(devices ...fleet.DeviceNumber) *command.Record {
	f.Helper()
	sent := f.send(plain(), devices...)
	var replies []command.Receipt
	for _, device := range devices {
		replies = append(replies, command.Receipt{CommandID: sent.ID, Device: device, State: command.Failed, Remark: command.Remark{Reason: "no"}})
	}
	f.record(replies...)
	return sent
}

func (f *fixture) stored(r *command.Record) *command.Record {
	f.Helper()
	return must(f.store.Command(f.ctx, r.ID))(f)
}

func (f *fixture) list(query store.CommandQuery) []*command.Record {
	f.Helper()
	return must(f.store.ListCommands(f.ctx, query))(f)
}

func (f *fixture) remarks(r *command.Record, devices ...fleet.DeviceNumber) map[fleet.DeviceNumber]command.Remark {
	f.Helper()
	return must(f.store.Remarks(f.ctx, r.Seq, devices))(f)
}

func (f *fixture) changes(after fleet.Revision) ([]*command.Record, fleet.Revision) {
	f.Helper()
	records, latest, err := f.store.CommandChanges(f.ctx, after)
	f.ok(err)
	return records, latest
}

// states accounts for every device of a command.
type states map[command.DeliveryState]numbers

func (f *fixture) wantStates(r *command.Record, want states) {
	f.Helper()
	got, ledger := states{}, f.stored(r).Ledger
	for _, state := range command.DeliveryStates {
		got[state] = ledger.In(state).ToArray()
	}
	maps.DeleteFunc(got, func(_ command.DeliveryState, devices numbers) bool { return len(devices) == 0 })
	f.equal("states of "+r.Name, got, want)
}

func (f *fixture) wantRecipients(r *command.Record, want ...fleet.DeviceNumber) {
	f.Helper()
	f.equal("recipients of "+r.Name, f.stored(r).Recipients().ToArray(), want)
}

// wantLive checks that exactly these are live, leaving aside cancels.
func (f *fixture) wantLive(want ...*command.Record) {
	f.Helper()
	live, _, err := f.store.LiveCommands(f.ctx)
	f.ok(err)
	live = slices.DeleteFunc(live, func(r *command.Record) bool { return r.Name == command.Cancel })
	f.equal("live commands", slices.Sorted(slices.Values(seqsOf(live...))), seqsOf(want...))
}

// A recall is a cancel that the server sent.
type recall struct {
	ID       string
	Priority command.Priority
	Until    time.Time
	To       numbers
}

func recallOf(r *command.Record, to ...fleet.DeviceNumber) recall {
	return recall{r.ID, r.Priority, r.ActiveUntil(), to}
}

// wantRecalls checks every cancel ever sent, oldest first.
func (f *fixture) wantRecalls(want ...recall) {
	f.Helper()
	var got []recall
	for _, r := range slices.Backward(f.list(store.CommandQuery{Limit: 1000})) {
		if r.Name == command.Cancel {
			sent := recall{Priority: r.Priority, Until: r.ExpiresAt, To: r.Ledger.In(command.Queued).ToArray()}
			f.ok(json.Unmarshal(r.Params, &sent))
			got = append(got, sent)
		}
	}
	f.equal("cancels", got, want)
}

func seqsOf(records ...*command.Record) (seqs []command.Seq) {
	for _, record := range records {
		seqs = append(seqs, record.Seq)
	}
	return seqs
}

package mailbox

import (
	"encoding/json"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

const resendAfter = 20 * time.Second

var noon = time.Date(2026, 7, 23, 12, 0, 0, 0, time.UTC)

// A rig is one connection, and the index behind it. Its commands' ids are their seqs.
type rig struct {
	*testing.T
	index      *Index
	dispatcher Dispatcher
	boxes      map[fleet.DeviceNumber]*Box
	seq        command.Seq
	now        time.Time
}

func newRig(t *testing.T, window int) *rig {
	r := &rig{T: t, index: NewIndex(), boxes: make(map[fleet.DeviceNumber]*Box), now: noon}
	r.dispatcher = r.index.NewDispatcher(window, resendAfter)
	return r
}

func (r *rig) subscribe(devices ...fleet.DeviceNumber) {
	for _, dev := range devices {
		if r.boxes[dev] == nil {
			r.boxes[dev] = &Box{Device: &device.Device{Number: dev}}
		}
		r.dispatcher.Open(r.boxes[dev], true)
	}
}

// accept makes a record that expires in an hour.
func (r *rig) accept(c command.Command, devices ...fleet.DeviceNumber) *command.Record {
	r.seq++
	c.ID, c.Seq, c.ExpiresAt = strconv.Itoa(int(r.seq)), r.seq, r.now.Add(time.Hour)
	return &command.Record{Command: c, Ledger: command.NewLedger(roaring.BitmapOf(devices...), roaring.New())}
}

func (r *rig) apply(records ...*command.Record) []Arrival {
	r.Helper()
	arrivals, err := r.index.Apply(records)
	if err != nil {
		r.Fatal(err)
	}
	return arrivals
}

func (r *rig) offer(arrivals []Arrival) {
	for _, arrival := range arrivals {
		for device := range roaring.Values(arrival.Devices) {
			if box := r.boxes[device]; box != nil {
				r.dispatcher.Offer(box, arrival.Letter)
			}
		}
	}
}

func (r *rig) send(c command.Command, devices ...fleet.DeviceNumber) *command.Record {
	record := r.accept(c, devices...)
	r.offer(r.apply(record))
	return record
}

func (r *rig) drain() (sent []Transmission) {
	for t, ok := r.dispatcher.Next(r.now); ok; t, ok = r.dispatcher.Next(r.now) {
		sent = append(sent, t)
	}
	return sent
}

// expect takes all that can be sent now. Each is written as id>device.
func (r *rig) expect(want ...string) []Transmission {
	r.Helper()
	sent := r.drain()
	var got []string
	for _, t := range sent {
		got = append(got, t.Letter.ID+">"+strconv.Itoa(int(t.Box.Device.Number)))
	}
	if !slices.Equal(got, want) {
		r.Fatalf("sent %v, want %v", got, want)
	}
	return sent
}

func (r *rig) land(sent ...Transmission) {
	for _, t := range sent {
		r.dispatcher.Complete(t.PacketID)
	}
}

var (
	ordinary  = command.Command{Priority: command.Normal}
	emergency = command.Command{Priority: command.Emergency}
	timed     = command.Command{Priority: command.Normal, EndsAt: noon.Add(3 * time.Hour)}
)

func TestEmergenciesGoFirstAndTheRestInOrder(t *testing.T) {
	r := newRig(t, MaxWindow)
	for _, c := range []command.Command{ordinary, emergency, ordinary, emergency} {
		r.send(c, 0)
	}
	r.subscribe(0)
	r.land(r.expect("2>0", "4>0", "1>0", "3>0")...)
	if r.dispatcher.Busy() {
		t.Error("the dispatcher is busy with nothing left to send or await")
	}
}

func TestEmergencyPassesTheFullWindowOfAGateway(t *testing.T) {
	const window = 2 * MaxWindow
	r := newRig(t, window)
	r.subscribe(0, 1, 2)
	for range MaxWindow {
		r.send(ordinary, 0, 1, 2)
	}
	if sent := r.drain(); len(sent) != window-2 {
		t.Fatalf("ordinary commands took %d places of %d", len(sent), window)
	}
	r.send(emergency, 0, 1, 2)
	r.land(r.expect("17>0", "17>1")[0])
	r.expect("17>2")
}

func TestSilentDeviceBehindAGatewayTakesOnlyItsOwnWindow(t *testing.T) {
	r := newRig(t, MaxDispatcherWindow)
	r.subscribe(0, 1)
	for range 2 * MaxWindow {
		r.send(ordinary, 0)
	}
	if sent := r.drain(); len(sent) != MaxWindow-1 {
		t.Fatalf("%d ordinary commands await one device's PUBACK", len(sent))
	}
	r.send(ordinary, 1)
	r.expect("33>1")
}

func TestNothingExpiredOrWithdrawnLeavesAQueueOrIsRepeated(t *testing.T) {
	for name, end := range map[string]func(*rig, *command.Record){
		"expired": func(r *rig, record *command.Record) { r.now = record.ExpiresAt },
		"withdrawn": func(r *rig, record *command.Record) {
			record.Withdraw(record.Ledger.Audience(), r.now)
			r.apply(record)
			r.now = r.now.Add(resendAfter)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1)
			r.subscribe(0, 1)
			record := r.send(timed, 0, 1)
			r.expect("1>0")
			end(r, record)
			r.expect()
			if r.dispatcher.Busy() {
				t.Error("it still takes a place in the window")
			}
		})
	}
}

func TestOverdueCommandIsRepeatedUnderItsPacketID(t *testing.T) {
	r := newRig(t, MaxWindow)
	r.subscribe(0)
	r.send(ordinary, 0)
	first := r.expect("1>0")[0]
	r.now = r.now.Add(resendAfter - 1)
	r.expect()
	r.now = r.now.Add(1)
	if again := r.expect("1>0")[0]; !again.Repeat || again.PacketID != first.PacketID {
		t.Errorf("repeat is %v, with the packet id %d after %d", again.Repeat, again.PacketID, first.PacketID)
	}
}

func TestSubscriptionThatOvertakesTheFanOutGetsOneCopy(t *testing.T) {
	r := newRig(t, MaxWindow)
	arrivals := r.apply(r.accept(ordinary, 0))
	r.subscribe(0)
	r.offer(arrivals)
	r.expect("1>0")
}

func TestOnlyADeviceThatAcceptedIsRemindedPastTheExpiry(t *testing.T) {
	for _, restarted := range []bool{false, true} {
		r := newRig(t, MaxWindow)
		record := r.send(timed, 0, 1, 2, 3)
		for device, state := range []command.DeliveryState{command.Succeeded, command.Declined, command.Delivered} {
			record.Ledger.Apply(fleet.DeviceNumber(device), state)
			r.index.Answered([]command.Receipt{{CommandID: record.ID, Device: fleet.DeviceNumber(device), State: state}})
		}
		if restarted {
			r = newRig(t, MaxWindow)
			r.apply(record)
		}

		r.now = record.ExpiresAt
		r.index.DropExpired(r.now)
		r.subscribe(0, 1, 2, 3)
		reminder := r.expect("1>0")[0]
		var got struct {
			ExpiresAt time.Time `json:"expires_at"`
		}
		if err := json.Unmarshal(reminder.AppendPayload(nil, r.now), &got); err != nil || !got.ExpiresAt.Equal(record.EndsAt) {
			t.Errorf("the reminder expires at %v (%v), want %v", got.ExpiresAt, err, record.EndsAt)
		}
		r.land(reminder)

		r.now = record.EndsAt
		r.subscribe(0)
		r.expect()
		if r.index.DropExpired(r.now); len(r.index.byID)+len(r.index.byDevice) > 0 {
			t.Error("the index keeps a command that has ended")
		}
	}
}

package command

import (
	"flag"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"pgregory.net/rapid"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line may still choose another

// someDevices span more than one of a bitmap's containers.
var someDevices = []fleet.DeviceNumber{0, 1, 2, 70_000}

func drawDevices(t *rapid.T, label string) *roaring.Bitmap {
	return roaring.BitmapOf(rapid.SliceOfN(rapid.SampledFrom(someDevices), 0, 6).Draw(t, label)...)
}

func TestLedgerAccountsForEveryDeviceWhateverHappens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		audience, exempt := drawDevices(t, "audience"), drawDevices(t, "exempt")
		command, _ := commandAtNoon(rapid.SampledFrom([]string{``, `"for":"2h"`, `"for":"2h","ttl":"1h"`}).Draw(t, "times"))
		r := &Record{Command: command, Ledger: NewLedger(audience, exempt)}
		now, barred := noon, exempt.Clone()

		t.Repeat(map[string]func(*rapid.T){
			"receipt": func(t *rapid.T) {
				device := rapid.SampledFrom(someDevices).Draw(t, "device")
				receipt := rapid.SampledFrom(append([]DeliveryState{Delivered}, replyStates...)).Draw(t, "receipt")
				waited := r.Recipients().Contains(device)
				if r.Ledger.Apply(device, receipt) && waited && r.LeavesMailbox(receipt) == r.Recipients().Contains(device) {
					t.Fatalf("LeavesMailbox and Recipients disagree on %s", receipt)
				}
			},
			"withdraw": func(t *rapid.T) {
				devices := drawDevices(t, "devices")
				r.Withdraw(devices, now)
				barred.Or(devices)
			},
			"wait": func(*rapid.T) {
				now = now.Add(30 * time.Minute)
				r.Expire(now)
			},
			"store": func(t *rapid.T) {
				encoded, _ := r.Ledger.MarshalBinary()
				before := r.Recipients()
				r.Ledger = new(Ledger)
				if err := r.Ledger.UnmarshalBinary(encoded); err != nil {
					t.Fatal(err)
				}
				clear(encoded)
				if !r.Recipients().Equals(before) {
					t.Fatalf("recipients %v came back as %v", before, r.Recipients())
				}
			},
			"": func(t *rapid.T) {
				r.Finish(now)
				switch counts := r.Ledger.Counts(); {
				case counts.Total() != int(audience.GetCardinality()) || !r.Ledger.Audience().Equals(audience):
					t.Fatalf("counts %v do not account for %v", counts, audience)
				case r.Recipients().Intersects(barred):
					t.Fatalf("recipients %v include one of the exempt or withdrawn %v", r.Recipients(), barred)
				case r.Live() && !r.DueAt().After(now):
					t.Fatal("it is still due, so expiry would never end")
				case !r.Live() && now.Before(r.ExpiresAt) && !r.Recipients().IsEmpty():
					t.Fatal("it finished with devices still to reach")
				}
			},
		})
	})
}

func TestDamagedLedgerIsAnError(t *testing.T) {
	encoded, _ := NewLedger(roaring.BitmapOf(someDevices...), roaring.New()).MarshalBinary()
	for length := 1; length < len(encoded); length++ {
		if new(Ledger).UnmarshalBinary(encoded[:length]) == nil {
			t.Errorf("%d of its %d bytes were read as a ledger", length, len(encoded))
		}
	}
}

func TestCommandIsInForceWhileADeviceMayActOnIt(t *testing.T) {
	command, _ := commandAtNoon(`"for":"1h"`)
	r := &Record{Command: command, Ledger: NewLedger(roaring.BitmapOf(1, 2, 3), roaring.BitmapOf(3))}
	r.Ledger.Apply(1, Succeeded)
	r.Ledger.Apply(2, Declined)
	if !r.InForce(noon) || r.InForce(r.EndsAt) {
		t.Error("it should be in force until its end, and no longer")
	}
	r.Withdraw(roaring.BitmapOf(1), noon)
	if r.InForce(noon) {
		t.Error("it is in force, though each device is withdrawn, declined or exempt")
	}
}

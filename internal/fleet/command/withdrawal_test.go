package command

import (
	"fmt"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"pgregory.net/rapid"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// A chainWorld is sheds under one replace key, and devices that are seldom online.
type chainWorld struct {
	now     time.Time
	sheds   []*Record
	holding map[fleet.DeviceNumber]map[*Record]bool
	cancels map[string]*roaring.Bitmap // by the shed that they name
}

func (w *chainWorld) owe(recalls []Recall) {
	for _, recall := range recalls {
		w.cancels[recall.Of.ID].Or(recall.Devices)
	}
}

func (w *chainWorld) send(t *rapid.T) {
	fields := rapid.SampledFrom([]string{`"for":"1h"`, `"for":"5h"`, `"for":"5h","ttl":"1h"`}).Draw(t, "times")
	command, _ := commandAtNoon(fields)
	late := w.now.Sub(noon)
	command.ID, command.EndsAt, command.ExpiresAt = fmt.Sprint(len(w.sheds)), command.EndsAt.Add(late), command.ExpiresAt.Add(late)
	next := &Record{Command: command, Ledger: NewLedger(drawDevices(t, "audience"), drawDevices(t, "exempt"))}
	for _, older := range w.sheds {
		if older.Live() {
			w.owe(older.Supersede(next, w.now))
		}
	}
	w.sheds, w.cancels[next.ID] = append(w.sheds, next), roaring.New()
}

// deliver empties a device's mailbox. Its reply may be lost.
func (w *chainWorld) deliver(device fleet.DeviceNumber, receipt DeliveryState) {
	for _, shed := range w.sheds {
		if w.now.Before(shed.ExpiresAt) && shed.Recipients().Contains(device) {
			w.holding[device][shed] = true
			shed.Ledger.Apply(device, receipt)
			for held := range w.holding[device] {
				if held.ID == shed.Replaces.ID {
					delete(w.holding[device], held)
				}
			}
		}
		if w.cancels[shed.ID].CheckedRemove(device) {
			delete(w.holding[device], shed)
		}
	}
}

func TestNoDeviceIsLeftHoldingAShedThatNoLongerStands(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &chainWorld{now: noon, holding: map[fleet.DeviceNumber]map[*Record]bool{}, cancels: map[string]*roaring.Bitmap{}}
		for _, device := range someDevices {
			w.holding[device] = map[*Record]bool{}
		}
		w.send(t)
		t.Repeat(map[string]func(*rapid.T){
			"send": w.send,
			"withdraw": func(t *rapid.T) {
				recalls, _ := w.sheds[len(w.sheds)-1].Withdraw(drawDevices(t, "devices"), w.now)
				w.owe(recalls)
			},
			"wait": func(*rapid.T) { w.now = w.now.Add(time.Hour) },
			"connect": func(t *rapid.T) {
				receipt := rapid.SampledFrom([]DeliveryState{Delivered, Succeeded}).Draw(t, "receipt")
				for _, device := range drawDevices(t, "devices").ToArray() {
					w.deliver(device, receipt)
					for shed := range w.holding[device] {
						if w.now.Before(shed.EndsAt) && !shed.Ledger.standing().Contains(device) {
							t.Fatalf("device %d has emptied its mailbox and still holds shed %s", device, shed.ID)
						}
					}
				}
			},
			"": func(*rapid.T) {
				for _, shed := range w.sheds {
					w.owe(shed.Expire(w.now))
					shed.Finish(w.now)
				}
			},
		})
	})
}

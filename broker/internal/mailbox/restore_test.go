package mailbox

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

var (
	shed    = command.Command{Name: aircon.Shed, Priority: command.Normal, EndsAt: noon.Add(time.Hour)}
	restore = command.Command{Name: aircon.Restore, Priority: command.Normal, Params: json.RawMessage(`{"resume_within":"1h"}`)}
)

func TestRestoreEndsShedsThatTheStoreHasYetToWithdraw(t *testing.T) {
	for name, take := range map[string]func(*Index, []*command.Record) ([]Arrival, error){"news": (*Index).Apply, "restart": (*Index).Reload} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, MaxWindow)
			earlier, other, ending, later := r.accept(shed, 1, 2), r.accept(timed, 1), r.accept(restore, 1), r.accept(shed, 1)
			ending.BeginSweep(roaring.BitmapOf(1), noon)
			if _, err := take(r.index, []*command.Record{ending, later, earlier, other}); err != nil {
				t.Fatal(err)
			}
			r.subscribe(1)
			r.expect("2>1", "3>1", "4>1")
			r.subscribe(2)
			r.expect("1>2")
		})
	}
}

func TestRestoreIsCutToWhatIsLeftOfEachDevicesHold(t *testing.T) {
	r := newRig(t, MaxWindow)
	record := r.accept(restore, 1, 2, 3)
	record.Ledger.ReturnBy(noon.Add(10*time.Minute), roaring.BitmapOf(1))
	record.Ledger.ReturnBy(noon.Add(-time.Minute), roaring.BitmapOf(2))
	r.apply(record)
	r.subscribe(1, 2, 3)
	for i, sent := range r.expect("1>1", "1>2", "1>3") {
		var got struct {
			Params struct {
				ResumeWithin string `json:"resume_within"`
			}
		}
		if err := json.Unmarshal(sent.AppendPayload(nil, noon), &got); err != nil || got.Params.ResumeWithin != []string{"600s", "0s", "1h"}[i] {
			t.Errorf("device %d is to resume within %q (%v)", i+1, got.Params.ResumeWithin, err)
		}
	}
}

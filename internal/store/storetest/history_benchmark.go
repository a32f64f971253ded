package storetest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

const (
	historyDevices = 250_000
	historyPage    = 20

	// One in so many old commands went to a neighborhood, and each of the others to one device.
	neighborhoodEvery = 1000
	neighborhoodSize  = 2000

	// Neither is in a neighborhood. The busy device has the newest page of commands, and the quiet one has none.
	busyDevice, quietDevice fleet.DeviceNumber = historyDevices, historyDevices + 1
)

// A History is an empty store, for BenchmarkHistory to fill.
type History struct {
	Store func() store.Core

	// Write runs one transaction, which need not reach the disk.
	Write func(change func(commandtx.Tx) error) error

	// Reopen closes the store and opens it again.
	Reopen func()
}

// BenchmarkHistory compares a store of many finished commands with one that has
// just a page of them, so that the same calls give the same answers.
func BenchmarkHistory(b *testing.B, commands int, open func() History) {
	short, long := fillHistory(b, open(), 0), fillHistory(b, open(), commands)
	compare := func(name string, call func(*testing.B, History)) {
		b.Run(name, func(b *testing.B) {
			// Taking turns gives both the same share of a busy machine.
			var took [2][]time.Duration
			for b.Loop() {
				for i, h := range []History{short, long} {
					began := time.Now()
					call(b, h)
					took[i] = append(took[i], time.Since(began))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(medianMicroseconds(took[0]), "short-µs")
			b.ReportMetric(medianMicroseconds(took[1]), "long-µs")
			b.ReportMetric(medianMicroseconds(took[1])/medianMicroseconds(took[0]), "ratio")
		})
	}
	compare("List", listing(nil, historyPage))
	compare("BusyDevice", listing(new(busyDevice), historyPage))
	compare("QuietDevice", listing(new(quietDevice), 0))
	compare("Restart", restart)
	compare("Accept", func(b *testing.B, h History) {
		device := rand.Uint32N(historyDevices)
		_, err := h.Store().AcceptCommand(b.Context(), store.Submission{Command: setTarget(b, device), Audience: roaring.BitmapOf(device)})
		must(b, err)
	})
}

func fillHistory(b *testing.B, h History, commands int) History {
	const atOnce = 2000
	random := rand.New(rand.NewPCG(1, 1))
	audience := func(i int) *roaring.Bitmap {
		first := random.Uint32N(historyDevices)
		switch {
		case i >= commands:
			return roaring.BitmapOf(busyDevice)
		case i%neighborhoodEvery > 0:
			return roaring.BitmapOf(first)
		}
		first -= first % neighborhoodSize
		return roaring.Flip(roaring.New(), uint64(first), uint64(first+neighborhoodSize))
	}
	for done, total := 0, commands+historyPage; done < total; done += atOnce {
		must(b, h.Write(func(tx commandtx.Tx) (err error) {
			for i := done; i < min(done+atOnce, total) && err == nil; i++ {
				err = insertFinished(tx, setTarget(b, uint32(i)), audience(i))
			}
			return err
		}))
	}
	h.Reopen()
	return h
}

// insertFinished stores a command as it stands once every device has succeeded.
func insertFinished(tx commandtx.Tx, command fleet.Command, audience *roaring.Bitmap) (err error) {
	record := &fleet.Record{Command: command, Ledger: fleet.NewLedger(audience, roaring.New())}
	for _, device := range audience.ToArray() {
		record.Ledger.Apply(device, fleet.Succeeded)
	}
	record.Finish(command.CreatedAt)
	record.ID = uuid.Must(uuid.NewV7()).String()
	if record.Seq, err = tx.NextSeq(); err != nil {
		return err
	}
	if record.Revision, err = tx.NextRevision(); err != nil {
		return err
	}
	return tx.Insert(record)
}

func setTarget(b *testing.B, home uint32) fleet.Command {
	request := fleet.CommandRequest{
		Name: "set_target", Params: json.RawMessage(`{"target_c":24}`),
		Target: fleet.Target{HousingUnit: new(fmt.Sprint("home-", home))},
	}
	command, err := request.Command(fleet.Actor{Kind: fleet.ByPerson, Name: "admin"}, time.Now())
	must(b, err)
	return command
}

func listing(device *fleet.DeviceNumber, want int) func(*testing.B, History) {
	return func(b *testing.B, h History) {
		page, err := h.Store().ListCommands(b.Context(), store.CommandQuery{Limit: historyPage, Device: device})
		if err != nil || len(page) != want {
			b.Fatalf("got %d commands and error %v; want %d", len(page), err, want)
		}
	}
}

// restart makes the reads from which a node builds every mailbox.
func restart(b *testing.B, h History) {
	h.Reopen()
	live, revision, err := h.Store().LiveCommands(b.Context())
	must(b, err)
	changed, _, err := h.Store().CommandChanges(b.Context(), revision)
	if err != nil || len(live)+len(changed) > 0 {
		b.Fatalf("got %d live commands, %d changes and error %v; want none", len(live), len(changed), err)
	}
}

func medianMicroseconds(took []time.Duration) float64 {
	slices.Sort(took)
	return took[len(took)/2].Seconds() * 1e6
}

func must(b *testing.B, err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

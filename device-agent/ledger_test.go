package agent

import (
	"context"
	"flag"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line may still choose another

var noon = time.Date(2030, time.July, 1, 12, 0, 0, 0, time.UTC)

func emptyLedger() *ledger { return &ledger{changed: map[string]*entry{}} }

func numbered(seq int, name string) delivery {
	return delivery{Command: Command{ID: fmt.Sprint(seq), Seq: uint64(seq), Name: name}}
}

// The model follows the operator's requests in order; the ledger gets them shuffled.
func TestShedInForceDoesNotDependOnTheOrderOfArrival(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sent []delivery
		standing := map[string]Command{}
		for seq := range rapid.IntRange(1, 12).Draw(t, "commands") {
			d := numbered(seq, rapid.SampledFrom([]string{nameShed, nameShed, nameShed, nameCancel, nameRestore}).Draw(t, "name"))
			earlier := fmt.Sprint(rapid.IntRange(-3, seq-1).Draw(t, "earlier"))
			if _, ok := standing[earlier]; !ok {
				earlier = "none"
			}
			delete(standing, earlier)
			switch d.Name {
			case nameShed:
				d.Replaces, d.Emergency, d.EndsAt = earlier, rapid.Bool().Draw(t, "emergency"), noon.Add(time.Hour)
				standing[d.ID] = d.Command
			case nameCancel:
				d.Params = fmt.Appendf(nil, `{"id":%q}`, earlier)
			case nameRestore:
				clear(standing)
			}
			sent = append(sent, d)
		}
		var want Command
		for _, c := range standing {
			if want.ID == "" || c.Emergency && !want.Emergency || c.Emergency == want.Emergency && c.Seq > want.Seq {
				want = c
			}
		}

		l := emptyLedger()
		for _, d := range rapid.Permutation(sent).Draw(t, "order") {
			if e := l.add(d, noon, 0.5); e.Name == nameRestore {
				l.restore(e, noon)
			} else if !e.Withdrawn {
				l.finish(e, outcome{Status: succeeded})
			}
		}
		var got Command
		if due, _ := l.inForce(nameShed, noon); due != nil {
			got = due.Command
		}
		if got.ID != want.ID {
			t.Fatalf("shed %q is in force, want %q", got.ID, want.ID)
		}
	})
}

func TestFullLedgerForgetsOnlyAnsweredCommandsAndStillTakesEmergencies(t *testing.T) {
	l := emptyLedger()
	for seq := range maxEntries {
		l.add(numbered(seq, "wait"), noon, 0)
	}
	ordinary, emergency := numbered(maxEntries, "wait"), numbered(maxEntries, "wait")
	emergency.Emergency = true
	l.finish(l.find("7"), outcome{Status: succeeded})
	if l.makeRoom(ordinary, noon) || !l.makeRoom(emergency, noon) || !l.makeRoom(numbered(maxEntries, nameCancel), noon) {
		t.Error("want room for an emergency or a cancel, and for nothing else")
	}
	l.find("7").Unsent = false
	if !l.makeRoom(ordinary, noon) || l.find("7") != nil || len(l.entries) != maxEntries-1 {
		t.Error("want the answered command, and only that, to give way")
	}
}

func TestNothingIsAcknowledgedOrRunIfTheJournalCannotBeWritten(t *testing.T) {
	var a *Agent
	dial := func(context.Context, string, string) (net.Conn, error) {
		err := a.journal.db.Close()
		if a.receive([]byte(`{"id":"1","name":"once"}`)) {
			t.Error("the command was acknowledged")
		}
		return nil, fmt.Errorf("gone: %w", err)
	}
	a = New(Config{Server: "unused:1883", ID: "d", Key: "key", Journal: filepath.Join(t.TempDir(), "journal.db"), Dial: dial})
	a.Handle("once", func(context.Context, Command) (any, error) { t.Error("the handler ran"); return nil, nil })
	if err := a.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "write journal") {
		t.Errorf("got %v, want the journal's error", err)
	}
}

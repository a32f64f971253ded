package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/service/commands"
	"github.com/kingfleet/kingfleet/internal/store"
)

func TestUndo(t *testing.T) {
	onBothStores(t, map[string]func(*street){
		"gives what was reported, however long ago, or else accepted": func(s *street) {
			s.units["c"].mute, s.units["d"].mute = true, true
			s.units["b"].TargetC = 21.5
			s.report(60*24*time.Hour, "b")
			s.choose("a", degrees(26))
			s.atTheWall("a", degrees(22))
			s.choose("c", degrees(23))
			slip := s.send(degrees(32), feeder)

			plan := must(s.Undo(s.Context(), operator, slip, true))
			s.deliver()
			s.want("cool 32, cool 32, cool 32, cool 32")
			s.wantAccount(plan, "sent 3, already 0, changed 0, unreached 0, unknown [d]")
			s.wantAccount(s.undo(slip), "sent 3, already 0, changed 0, unreached 0, unknown [d]")
			s.want("cool 22, cool 21.5, cool 23, cool 32")
		},
		"leaves what was changed since, and withdraws what waits": func(s *street) {
			s.report(time.Minute, s.everyone()...)
			s.units["d"].away = true
			slip := s.send(degrees(30), feeder)
			s.atTheWall("a", degrees(20))
			s.units["b"].mute = true
			s.choose("b", degrees(30))
			s.choose("c", fan) // which is another setting
			s.wantAccount(s.undo(slip), "sent 1, already 0, changed 2, unreached 1, unknown []")
			s.units["d"].away = false
			s.deliver()
			s.want("cool 20, cool 30, fan 24, cool 24")
		},
		"is not misled by clocks, stale readings or lost receipts": func(s *street) {
			s.units["a"].clock, s.units["b"].clock = -3*time.Minute, 3*time.Minute
			s.units["c"].Mode = "off"
			s.report(time.Minute, s.everyone()...)
			s.units["c"].mute, s.units["d"].away = true, true
			s.choose("c", cool)
			slip := s.send(off, feeder)
			s.atTheWall("d", off) // it obeyed, and only its reading got through
			s.units["d"].away = false
			s.undo(slip)
			s.want("cool 24, cool 24, cool 24, cool 24")
		},
		"takes back two slips in turn from a unit that is away": func(s *street) {
			s.report(time.Minute, s.everyone()...)
			first, second := s.send(degrees(31), feeder), s.send(degrees(28), feeder)
			s.units["d"].away = true
			s.undo(second)
			s.atTheWall("a", degrees(20))
			s.wantAccount(s.undo(first), "sent 3, already 0, changed 1, unreached 0, unknown []")
			s.units["d"].away = false
			s.deliver()
			s.want("cool 20, cool 24, cool 24, cool 24")
		},
		"twice changes nothing, and can itself be undone": func(s *street) {
			s.report(time.Minute, s.everyone()...)
			slip := s.send(off, feeder)
			s.send(off, feeder) // a double click
			s.units["d"].away = true
			first := s.undo(slip)
			s.wantAccount(s.undo(slip), "sent 0, already 4, changed 0, unreached 0, unknown []")
			s.units["d"].away = false
			s.deliver()
			s.want("cool 24, cool 24, cool 24, cool 24")
			s.undo(first.Values[0].Command)
			s.want("off 24, off 24, off 24, off 24")
			s.undo(slip)
			s.want("cool 24, cool 24, cool 24, cool 24")
		},
	})
}

func TestUndoPassesTheGuardAndNeedsItsRights(t *testing.T) {
	s := onBolt(t, "a", "b", "c")
	for _, id := range s.everyone() {
		s.atTheWall(id, off)
	}
	request := RequestFor(cool)
	request.Target = feeder
	ordinary := s.send(cool, feeder)
	s.exempt("a")
	shed := must(s.commands.Send(s.Context(), operator, commands.Order{Request: command.Request{
		Name: aircon.Shed, Params: json.RawMessage(`{"offset_c":2}`), Target: feeder, For: new(fleet.Duration(time.Hour)),
	}}))
	s.check(s.commands.OptOut(s.Context(), operator, shed.ID, roaring.BitmapOf(s.units["b"].Number)))
	request = RequestFor(degrees(25))
	request.Target, request.Priority, request.StartsAt = feeder, command.Emergency, time.Now().Add(time.Hour)
	urgent := must(s.commands.Send(s.Context(), operator, commands.Order{Request: request}))

	plain := operator.Actor()
	plain.NoSettings, plain.NoEmergencies = true, true
	for id, want := range map[string]error{ordinary: fleet.ErrForbidden, urgent.ID: fleet.ErrForbidden, shed.ID: fleet.ErrConflict, "x": fleet.ErrNotFound} {
		if _, err := s.Undo(s.Context(), plain.Caller(), id, false); !errors.Is(err, want) {
			t.Errorf("undoing %s: %v, want %v", id, err, want)
		}
	}
	s.equal(must(s.store.Command(s.Context(), urgent.ID)).Live(), true)
	must(s.Undo(s.Context(), plain.Caller(), s.choose("c", degrees(20)), false))

	sent := s.undo(ordinary).Values[0]
	s.equal([]int{sent.Devices, sent.Exempt, sent.Limited}, "[1 1 1]")
	s.want("cool 24, cool 24, off 24")

	must(s.Undo(store.WithAudit(s.Context(), access.AuditEntry{Action: "undo"}), operator, urgent.ID, false))
	s.equal(must(s.store.Command(s.Context(), urgent.ID)).Live(), false)
	entries := must(s.store.ListAudit(s.Context(), store.AuditQuery{Limit: 2}))
	s.equal(entries[0].Action+" "+entries[1].Action, "undo cancel-a-command")
}

func TestUndoOfManyValuesTakesFewCommands(t *testing.T) {
	var ids []string
	for i := range 1500 {
		ids = append(ids, fmt.Sprint("u", i))
	}
	s := onBolt(t, ids...)
	own := func(i int) float64 { return 20 + float64(i%300)/100 }
	for i, id := range ids {
		s.units[id].TargetC = own(i)
	}
	s.report(time.Hour, ids...)
	s.equal(len(s.undo(s.send(degrees(32), feeder)).Values), 31)
	for i, id := range ids {
		if miss := s.units[id].TargetC - own(i); miss < -0.051 || miss > 0.051 {
			t.Fatalf("%s is at %v, and was at %v", id, s.units[id].TargetC, own(i))
		}
	}
}

package ring_test

import (
	"encoding/json"
	"flag"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/kingfleet/kingfleet/ring"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line may still choose another

type move struct{ from, to string }

// moves counts the slots that change hands.
func moves(before, after ring.Table) map[move]int {
	counts := map[move]int{}
	for slot := range ring.Slots {
		from, _ := before.Owner(slot)
		if to, _ := after.Owner(slot); to != from {
			counts[move{from, to}]++
		}
	}
	return counts
}

func TestRangesCoverTheRingOnceAndOnlyOneMovesAtATime(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "b", "c", "d", "e", "f", "g"})
	rapid.Check(t, func(t *rapid.T) {
		var table ring.Table
		expectOneMove := func(next ring.Table, want move, slots int) {
			if got := moves(table, next); len(got) != 1 || got[want] != slots {
				t.Fatalf("from %v to %v, %v moved; want %d slots as %v", table, next, got, slots, want)
			}
			table = next
		}
		t.Repeat(map[string]func(*rapid.T){
			"join": func(t *rapid.T) {
				node := names.Draw(t, "node")
				next, err := table.Join(node)
				if _, member := table.Range(node); member != (err != nil) {
					t.Fatalf("%s joining %v gave %v", node, table, err)
				} else if member {
					return
				}
				donor, slots, largest := "", ring.Slots, 0
				for _, r := range table.Ranges() {
					if r.Len() > largest {
						donor, slots, largest = r.Node, r.Len()/2, r.Len()
					}
				}
				expectOneMove(next, move{donor, node}, slots)
			},
			"leave": func(t *rapid.T) {
				node := names.Draw(t, "node")
				own, member := table.Range(node)
				if !member {
					if !table.Leave(node).Equal(table) {
						t.Fatalf("%s left %v, which it was not in", node, table)
					}
					return
				}
				heir, ok := table.Owner(own.First - 1)
				if !ok {
					heir, _ = table.Owner(own.Last + 1)
				}
				expectOneMove(table.Leave(node), move{node, heir}, own.Len())
			},
			"rebalance": func(t *rapid.T) {
				before := table.Ranges()
				table = table.Rebalance()
				if !slices.EqualFunc(before, table.Ranges(), func(old, r ring.Range) bool {
					extra := r.Len() - ring.Slots/len(before)
					return old.Node == r.Node && (extra == 0 || extra == 1)
				}) {
					t.Fatalf("rebalancing %v gave %v", before, table)
				}
			},
			"": func(t *rapid.T) {
				var read ring.Table // reading checks the cover
				data, _ := json.Marshal(table)
				if err := json.Unmarshal(data, &read); err != nil || !read.Equal(table) {
					t.Fatalf("%v was read back as %v, %v", table, read, err)
				}
			},
		})
	})
}

func TestRingHoldsOneNodeForEachSlotAndNoMore(t *testing.T) {
	var table ring.Table
	for i := range ring.Slots + 1 {
		var err error
		if table, err = table.Join(strconv.Itoa(i)); (err != nil) != (i == ring.Slots) {
			t.Fatalf("join %d gave %v", i, err)
		}
	}
	if slices.ContainsFunc(table.Ranges(), func(r ring.Range) bool { return r.Len() != 1 }) {
		t.Errorf("the full ring is %v", table)
	}
}

func TestTableThatDoesNotCoverTheRingOnceIsRefused(t *testing.T) {
	for fault, ranges := range map[string][]ring.Range{
		"gap":      {{"a", 0, 9}, {"b", 11, 1023}},
		"overlap":  {{"a", 0, 10}, {"b", 10, 1023}},
		"short":    {{"a", 0, 1022}},
		"long":     {{"a", 0, 1024}},
		"empty":    {{"a", 0, -1}, {"b", 0, 1023}},
		"twice":    {{"a", 0, 9}, {"a", 10, 1023}},
		"nameless": {{"", 0, 1023}},
	} {
		data, _ := json.Marshal(ranges)
		if json.Unmarshal(data, new(ring.Table)) == nil {
			t.Errorf("%s: %s was accepted", fault, data)
		}
	}
}

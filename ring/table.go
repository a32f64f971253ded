// Package ring divides 1,024 slots among the nodes of a cluster, by the rule of the King job
// scheduler: a newcomer halves the largest range, and a neighbor absorbs a leaver's.
//
// It does no I/O. What a slot stands for is up to the caller, and so is agreeing on the order of
// joins and leaves, on which the result depends. Package zookeeper does the latter.
package ring

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Slots is the number of slots, which are numbered from 0.
const Slots = 1024

// A Range is the run of slots that one node owns, from First to Last inclusive.
type Range struct {
	Node  string `json:"name"`
	First int    `json:"first_slot"`
	Last  int    `json:"last_slot"`
}

// Len returns the number of slots in the range.
func (r Range) Len() int { return r.Last - r.First + 1 }

// A Table gives every slot to exactly one node, unless it has no nodes, as the zero Table does.
// It is immutable: methods return a new one.
type Table struct {
	ranges []Range // in slot order
}

// Join gives node the second half of the largest range; of equal ranges, the lowest. The owner
// keeps an odd slot. The first node takes the whole ring.
func (t Table) Join(node string) (Table, error) {
	switch {
	case node == "":
		return t, errors.New("a node needs a name to join the ring")
	case t.index(node) >= 0:
		return t, fmt.Errorf("node %q is already in the ring", node)
	case len(t.ranges) == Slots:
		return t, fmt.Errorf("the ring is full at %d nodes", Slots)
	case len(t.ranges) == 0:
		return Table{[]Range{{node, 0, Slots - 1}}}, nil
	}
	largest := slices.MaxFunc(t.ranges, func(a, b Range) int { return cmp.Compare(a.Len(), b.Len()) })
	taken := Range{node, largest.Last + 1 - largest.Len()/2, largest.Last}
	ranges, i := t.Ranges(), t.index(largest.Node)
	ranges[i].Last = taken.First - 1
	return Table{slices.Insert(ranges, i+1, taken)}, nil
}

// Leave gives node's range to its left neighbor or, if it starts at slot 0, to its right one.
// A node that is not in the table changes nothing.
func (t Table) Leave(node string) Table {
	ranges, i := t.Ranges(), t.index(node)
	switch {
	case i < 0:
		return t
	case i > 0:
		ranges[i-1].Last = ranges[i].Last
	case len(ranges) > 1:
		ranges[1].First = 0
	}
	return Table{slices.Delete(ranges, i, i+1)}
}

// Rebalance keeps the nodes in their order, and evens out their ranges to within one slot.
func (t Table) Rebalance() Table {
	ranges := t.Ranges()
	for i := range ranges {
		ranges[i].First = i * Slots / len(ranges)
		ranges[i].Last = (i+1)*Slots/len(ranges) - 1
	}
	return Table{ranges}
}

// Owner returns the node that owns slot. It reports false for an empty table or no such slot.
func (t Table) Owner(slot int) (node string, ok bool) {
	i, _ := slices.BinarySearchFunc(t.ranges, slot, func(r Range, slot int) int { return cmp.Compare(r.Last, slot) })
	if slot < 0 || i == len(t.ranges) {
		return "", false
	}
	return t.ranges[i].Node, true
}

// Range returns the slots that node owns, and reports whether it is in the table.
func (t Table) Range(node string) (Range, bool) {
	if i := t.index(node); i >= 0 {
		return t.ranges[i], true
	}
	return Range{}, false
}

// Ranges returns a copy of the ranges, in slot order.
func (t Table) Ranges() []Range { return append([]Range{}, t.ranges...) }

// Equal reports whether both tables give every slot to the same node.
func (t Table) Equal(other Table) bool { return slices.Equal(t.ranges, other.ranges) }

func (t Table) index(node string) int {
	return slices.IndexFunc(t.ranges, func(r Range) bool { return r.Node == node })
}

// String writes the table as in "a: 0-511, b: 512-1023".
func (t Table) String() string {
	parts := make([]string, len(t.ranges))
	for i, r := range t.ranges {
		parts[i] = fmt.Sprintf("%s: %d-%d", r.Node, r.First, r.Last)
	}
	return strings.Join(parts, ", ")
}

// MarshalJSON writes the table as the list of its ranges.
func (t Table) MarshalJSON() ([]byte, error) { return json.Marshal(t.Ranges()) }

// UnmarshalJSON reads a list of ranges, and refuses one that does not cover the ring once.
func (t *Table) UnmarshalJSON(data []byte) error {
	var read Table
	if err := json.Unmarshal(data, &read.ranges); err != nil {
		return err
	}
	next := 0
	for i, r := range read.ranges {
		if r.Node == "" || read.index(r.Node) != i {
			return fmt.Errorf("ring table: range %d-%d needs a node of its own, and has %q", r.First, r.Last, r.Node)
		}
		if r.First != next || r.Last < r.First || r.Last >= Slots {
			return fmt.Errorf("ring table: range %d-%d should run from slot %d to at most %d", r.First, r.Last, next, Slots-1)
		}
		next = r.Last + 1
	}
	if next != 0 && next != Slots {
		return fmt.Errorf("ring table: slots %d-%d have no owner", next, Slots-1)
	}
	*t = read
	return nil
}

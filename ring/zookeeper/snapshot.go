package zookeeper

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/go-zookeeper/zk"

	"github.com/kingfleet/kingfleet/internal/cluster/zksession"
	"github.com/kingfleet/kingfleet/ring"
)

// Znodes under /king.
const (
	membersZnode   = "server"
	memberPrefix   = "s_"
	tableZnode     = "ring"
	rebalanceZnode = "rebalance"
)

// A record is the data of a member's znode.
type record struct {
	Member
	Process    string `json:"process"`
	Challenged bool   `json:"challenged,omitempty"` // by a node that wants the name
	position
}

// A position is a member's range and neighbors. It is shown for people; the table is what counts.
type position struct {
	Slots [2]int `json:"slots,omitzero"`
	Left  string `json:"left,omitempty"`
	Right string `json:"right,omitempty"`
}

func positionIn(table ring.Table, name string) position {
	own, ok := table.Range(name)
	if !ok {
		return position{}
	}
	left, _ := table.Owner(own.First - 1)
	right, _ := table.Owner(own.Last + 1)
	return position{Slots: [2]int{own.First, own.Last}, Left: left, Right: right}
}

func (r record) encode() []byte {
	data, _ := json.Marshal(r) // strings and numbers cannot fail
	return data
}

// A seat is a member's znode.
type seat struct {
	record
	path    string
	session int64
}

// A snapshot is the cluster as read from ZooKeeper.
type snapshot struct {
	seats        []seat // oldest first
	seatsVersion int32  // raised by every join

	table        ring.Table // empty if unreadable
	tableErr     error
	tableVersion int32
	restored     bool // ZooKeeper has lost the table, and this one is from memory

	rebalance   bool // someone has asked for one
	spareAbsent bool // nodes without a seat keep their ranges for now
}

// restore falls back on the last table that was seen, so that no slot moves for the loss of a znode.
func (snap *snapshot) restore(last ring.Table) {
	if len(snap.table.Ranges()) == 0 && len(last.Ranges()) > 0 {
		snap.table, snap.restored = last, true
	}
}

// readSnapshot reads the cluster, and watches all that it read.
func readSnapshot(s *zksession.Session) (snapshot, error) {
	var snap snapshot
	table, err := s.WatchData(s.Path(tableZnode))
	if err != nil {
		return snap, err
	}
	snap.table, snap.tableErr = decodeTable(table.Data)
	snap.tableVersion = table.Stat.Version

	plea, err := s.WatchExistence(s.Path(rebalanceZnode))
	if err != nil {
		return snap, err
	}
	snap.rebalance = plea.Exists

	members, err := s.WatchChildren(s.Path(membersZnode))
	if err != nil {
		return snap, err
	}
	snap.seatsVersion = members.Stat.Version
	for _, name := range slices.Sorted(slices.Values(members.Children)) { // ZooKeeper pads the number
		if !strings.HasPrefix(name, memberPrefix) {
			continue
		}
		member := seat{path: s.Path(membersZnode, name)}
		znode, err := s.WatchData(member.path)
		if errors.Is(err, zk.ErrNoNode) {
			// The list is stale. Going on would take a member that has just swapped seats for dead.
			return readSnapshot(s)
		} else if err != nil {
			return snap, err
		}
		// A stray znode must not become an oldest member that never acts.
		member.session = znode.Stat.EphemeralOwner
		if json.Unmarshal(znode.Data, &member.record) == nil && member.Name != "" && member.session != 0 {
			snap.seats = append(snap.seats, member)
		}
	}
	return snap, nil
}

func decodeTable(data []byte) (table ring.Table, err error) {
	if len(data) > 0 {
		err = json.Unmarshal(data, &table)
	}
	return table, err
}

func (snap snapshot) seatOf(name string) (seat, bool) {
	i := slices.IndexFunc(snap.seats, func(s seat) bool { return s.Name == name })
	if i < 0 {
		return seat{}, false
	}
	return snap.seats[i], true
}

// nextTable applies the deaths, then the joins by age, then any rebalance.
func (snap snapshot) nextTable() ring.Table {
	table := snap.table
	for _, r := range table.Ranges() {
		if _, alive := snap.seatOf(r.Node); !alive && !snap.spareAbsent {
			table = table.Leave(r.Node)
		}
	}
	for _, member := range snap.seats {
		table, _ = table.Join(member.Name) // no change if it is in already, or must wait for room
	}
	if snap.rebalance {
		table = table.Rebalance()
	}
	return table
}

func (snap snapshot) view() View {
	view := View{Members: map[string]Member{}}
	for _, member := range snap.seats {
		view.Members[member.Name] = member.Member
	}
	if len(snap.seats) > 0 { // the last to leave has no one to take it out of the table
		view.Table = snap.table
	}
	return view
}

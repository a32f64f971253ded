package zookeeper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/kingfleet/kingfleet/internal/cluster/zksession"
)

// attend does a member's work for one session. After every change it reads the cluster and makes
// at most one write, which is itself a change, until nothing is left to do.
func (m *Membership) attend(ctx context.Context, s *zksession.Session) error {
	defer m.stand(standing{})
	for _, name := range []string{membersZnode, tableZnode} {
		if err := s.Ensure(s.Path(name)); err != nil {
			return err
		}
	}

	// An outage may have cut off every member, and the first one back must not take the others' slots.
	var grace <-chan time.Time
	if last, _ := m.View(); len(last.Members) > 0 {
		grace = time.After(s.Timeout)
	}

	var challenged string // the process of a namesake that has been asked for a sign of life
	for {
		m.mu.Lock()
		wish, last := m.wish, m.view.Table
		m.mu.Unlock()
		wantsIn := wish.handedOver == nil

		snap, err := readSnapshot(s)
		if err != nil {
			return err
		}
		snap.restore(last)
		snap.spareAbsent = grace != nil
		held, taken := snap.seatOf(m.self.Name)
		ours := taken && held.Process == m.process

		switch {
		case !wantsIn && ours:
			err = s.Delete(held.path, -1)
		case !wantsIn:
			m.publish(standing{session: s}, snap.view())
			m.settleIfHandedOver(wish, snap)
		case !taken:
			err = m.takeSeat(s, snap)
		case !ours:
			m.stand(standing{session: s})
			if challenged != held.Process {
				if err = m.challenge(s, held); err == nil {
					challenged = held.Process
					continue // the snapshot is from before the challenge
				}
			} else if !held.Challenged {
				return zksession.Fatal(fmt.Errorf("node %q: %w, at %s; stop that one or choose another name",
					m.self.Name, ErrNameTaken, held.PeerAddr))
			}
		case held.session != s.SessionID():
			// Swapping the seat in one step keeps the node's slots through a reconnection.
			err = m.takeSeat(s, snap, &zk.DeleteRequest{Path: held.path, Version: -1})
		default:
			m.publish(standing{session: s, znode: held.path}, snap.view())
			err = m.serve(s, snap, held)
		}
		// Whoever won a race changed something that is watched.
		if lostRace := errors.Is(err, zk.ErrBadVersion) || errors.Is(err, zk.ErrNoNode); err != nil && !lostRace {
			return err
		}

		select {
		case <-s.Changed():
		case <-m.wake:
		case <-grace:
			grace = nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// challenge marks a namesake's znode. A live holder clears the mark at once, and a dead one expires.
func (m *Membership) challenge(s *zksession.Session, holder seat) error {
	m.client.Logger.Info("waiting to see if the node that has this name is dead", "name", holder.Name, "peer", holder.PeerAddr)
	holder.Challenged = true
	_, err := s.Set(holder.path, holder.encode(), -1) // its watch fires before this returns
	return err
}

// takeSeat creates this node's znode, unless anyone has joined since snap: that could be a namesake.
func (m *Membership) takeSeat(s *zksession.Session, snap snapshot, also ...any) error {
	own := record{Member: m.self, Process: m.process}
	_, err := s.Multi(append(also,
		&zk.SetDataRequest{Path: s.Path(membersZnode), Version: snap.seatsVersion},
		&zk.CreateRequest{Path: s.Path(membersZnode, memberPrefix), Data: own.encode(), Acl: s.ACL, Flags: zk.FlagEphemeralSequential},
	)...)
	return err
}

// serve brings the table up to date if this member is the oldest, and then its own znode.
func (m *Membership) serve(s *zksession.Session, snap snapshot, own seat) error {
	if next := snap.nextTable(); snap.seats[0].path == own.path && (snap.rebalance || snap.restored || !next.Equal(snap.table)) {
		if snap.tableErr != nil {
			m.client.Logger.Warn("the ring's table is unreadable; writing it again", "error", snap.tableErr)
		}
		data, err := json.Marshal(next)
		if err != nil {
			return err
		}
		writes := []any{
			&zk.CheckVersionRequest{Path: own.path, Version: -1}, // still a member, so still the oldest
			&zk.SetDataRequest{Path: s.Path(tableZnode), Data: data, Version: snap.tableVersion},
		}
		if snap.rebalance {
			writes = append(writes, &zk.DeleteRequest{Path: s.Path(rebalanceZnode), Version: -1})
		}
		_, err = s.Multi(writes...)
		return err
	}

	if now := positionIn(snap.table, own.Name); now != own.position || own.Challenged {
		own.position, own.Challenged = now, false
		_, err := s.Set(own.path, own.encode(), -1)
		return err
	}
	return nil
}

func (m *Membership) stand(s standing) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.standing = s
}

func (m *Membership) publish(s standing, view View) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.standing = s
	if !view.Table.Equal(m.view.Table) || !maps.Equal(view.Members, m.view.Members) {
		m.view = view
		close(m.viewChanged)
		m.viewChanged = make(chan struct{})
	}
}

func (m *Membership) settleIfHandedOver(w wish, snap snapshot) {
	_, listed := snap.view().Table.Range(m.self.Name)
	if _, namesake := snap.seatOf(m.self.Name); !listed || namesake {
		m.mu.Lock()
		defer m.mu.Unlock()
		w.settle()
	}
}

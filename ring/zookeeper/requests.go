package zookeeper

import (
	"context"
	"errors"

	"github.com/go-zookeeper/zk"

	"github.com/kingfleet/kingfleet/ring"
)

// Confirm returns a table no older than the call, and checks that this node is still a member.
// Call it before claiming slots. It may fail with [ErrUnreachable] or [ErrNotMember].
func (m *Membership) Confirm(ctx context.Context) (ring.Table, error) {
	return m.request(ctx, func(s standing) (ring.Table, error) {
		if s.znode == "" {
			return ring.Table{}, ErrNotMember
		}
		table, err := syncedTable(s)
		if err != nil {
			return ring.Table{}, err
		}
		if _, _, err := s.session.Get(s.znode); errors.Is(err, zk.ErrNoNode) {
			return ring.Table{}, ErrNotMember
		} else if err != nil {
			return ring.Table{}, err
		}
		return table, nil
	})
}

// Rebalance asks the oldest member to even out the ranges, and returns the table once it has.
func (m *Membership) Rebalance(ctx context.Context) (ring.Table, error) {
	return m.request(ctx, func(s standing) (ring.Table, error) {
		plea := s.session.Path(rebalanceZnode)
		_, err := s.session.Create(plea, nil, zk.FlagPersistent, s.session.ACL)
		if err != nil && !errors.Is(err, zk.ErrNodeExists) { // one plea serves all who ask
			return ring.Table{}, err
		}
		pending, _, answered, err := s.session.ExistsW(plea)
		if err != nil {
			return ring.Table{}, err
		}
		if pending {
			select {
			case <-answered:
			case <-ctx.Done():
				return ring.Table{}, ctx.Err()
			}
		}
		return syncedTable(s)
	})
}

func syncedTable(s standing) (ring.Table, error) {
	path := s.session.Path(tableZnode)
	if _, err := s.session.Sync(path); err != nil {
		return ring.Table{}, err
	}
	data, _, err := s.session.Get(path)
	if err != nil {
		return ring.Table{}, err
	}
	return decodeTable(data)
}

// request puts a deadline on calls that take none. They end soon after it, with their session.
func (m *Membership) request(ctx context.Context, call func(standing) (ring.Table, error)) (ring.Table, error) {
	m.mu.Lock()
	s := m.standing
	m.mu.Unlock()
	if s.session == nil {
		return ring.Table{}, ErrUnreachable
	}

	var table ring.Table
	done := make(chan error, 1)
	go func() {
		var err error
		table, err = call(s)
		done <- err
	}()
	select {
	case err := <-done:
		if errors.Is(err, zk.ErrConnectionClosed) || errors.Is(err, zk.ErrNoServer) || errors.Is(err, zk.ErrClosing) {
			err = ErrUnreachable
		}
		return table, err
	case <-ctx.Done():
		return ring.Table{}, ctx.Err()
	}
}

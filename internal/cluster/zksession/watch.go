package zksession

import (
	"fmt"

	"github.com/go-zookeeper/zk"
)

// The Watch methods read a znode and see to it that Changed fires when the answer changes. Until
// then they answer from memory, so a caller can simply read everything again after each change,
// and no watch is set twice. Only one goroutine may use them.

// A Znode is the answer to a read. Callers must not modify it.
type Znode struct {
	Exists   bool
	Data     []byte
	Children []string
	Stat     *zk.Stat
}

type watchKind int

const (
	onExistence watchKind = iota
	onData
	onChildren
)

type watchKey struct {
	path string
	kind watchKind
}

// Changed receives after a watched znode has changed. Several changes may arrive as one.
func (s *Session) Changed() <-chan struct{} { return s.changed }

// WatchExistence fills in Exists and Stat.
func (s *Session) WatchExistence(path string) (Znode, error) {
	return s.watch(watchKey{path, onExistence}, func(z *Znode) (err error) {
		z.Exists, z.Stat, _, err = s.ExistsW(path)
		return err
	})
}

// WatchData fills in Data and Stat. A missing znode is [zk.ErrNoNode], and is not watched.
func (s *Session) WatchData(path string) (Znode, error) {
	return s.watch(watchKey{path, onData}, func(z *Znode) (err error) {
		z.Data, z.Stat, _, err = s.GetW(path)
		return err
	})
}

// WatchChildren fills in Children and Stat. A missing znode is [zk.ErrNoNode], and is not watched.
func (s *Session) WatchChildren(path string) (Znode, error) {
	return s.watch(watchKey{path, onChildren}, func(z *Znode) (err error) {
		z.Children, z.Stat, _, err = s.ChildrenW(path)
		return err
	})
}

func (s *Session) watch(key watchKey, read func(*Znode) error) (Znode, error) {
	s.mu.Lock()
	znode, known := s.watched[key]
	if !known {
		znode = new(Znode)
		s.watched[key] = znode // before the read, so that an event just after it is not missed
	}
	s.mu.Unlock()

	if !known {
		if err := read(znode); err != nil {
			s.forget(key)
			return Znode{}, fmt.Errorf("read %s: %w", key.path, err)
		}
	}
	return *znode, nil
}

func (s *Session) invalidate(event zk.Event) {
	if event.Type == zk.EventNodeChildrenChanged || event.Type == zk.EventNodeDeleted {
		s.forget(watchKey{event.Path, onChildren})
	}
	if event.Type != zk.EventNodeChildrenChanged {
		s.forget(watchKey{event.Path, onData})
		s.forget(watchKey{event.Path, onExistence})
	}
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *Session) forget(key watchKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.watched, key)
}

package bolt

import (
	"errors"
	"sync"

	"go.etcd.io/bbolt"
)

var errReadingsClosed = errors.New("the store of readings is closed")

// A lazyFile opens on first use, and tries again on each use until it can.
type lazyFile struct {
	path    string
	buckets [][]byte

	mu       sync.Mutex
	db       *bbolt.DB
	unusable error
}

func (f *lazyFile) view(read func(*bbolt.Tx) error) error { return f.run((*bbolt.DB).View, read) }

func (f *lazyFile) update(write func(*bbolt.Tx) error) error { return f.run((*bbolt.DB).Update, write) }

func (f *lazyFile) run(transact func(*bbolt.DB, func(*bbolt.Tx) error) error, work func(*bbolt.Tx) error) error {
	returned := false
	err := guard(f.path, func() error {
		db, err := f.open()
		if err == nil {
			err = explainFull(f.path, transact(db, work))
		}
		returned = true
		return err
	})
	if !returned && errors.Is(err, errDamaged) {
		f.abandon(err)
	}
	return err
}

// freeBytes returns the room that the file has within itself, or 0 if it cannot be opened.
func (f *lazyFile) freeBytes() int {
	free, _ := look(f.view, func(tx *bbolt.Tx) int { return tx.DB().Stats().FreePageN * tx.DB().Info().PageSize })
	return free
}

func (f *lazyFile) open() (_ *bbolt.DB, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unusable != nil {
		return nil, f.unusable
	}
	if f.db == nil {
		f.db, err = openFile(f.path, f.buckets...)
	}
	return f.db, err
}

// abandon gives the file up without closing it, since a panic can leave bbolt's locks held.
func (f *lazyFile) abandon(damage error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.db, f.unusable = nil, damage
}

func (f *lazyFile) close() error {
	f.mu.Lock()
	db := f.db
	f.db, f.unusable = nil, errReadingsClosed
	f.mu.Unlock()
	if db == nil {
		return nil
	}
	return db.Close()
}

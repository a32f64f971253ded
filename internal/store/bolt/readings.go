package bolt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/series"
)

var errClosed = errors.New("the store is closed")

// Readings implements store.Telemetry.
type Readings struct {
	*series.Store
	rollups *lazyFile
	dir     string

	mu     sync.Mutex
	units  map[fleet.ScaleUnit]*unitFiles
	closed bool
}

var _ store.Telemetry = (*Readings)(nil)

// OpenReadings opens the folder "readings" in the data folder. Each file in it
// is opened when it is first needed, so a bad one fails only its own calls.
func OpenReadings(dataDir string) (*Readings, error) {
	dir := filepath.Join(dataDir, "readings")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the folder for readings; choose another --data-dir: %w", err)
	}
	r := &Readings{dir: dir, units: make(map[fleet.ScaleUnit]*unitFiles)}
	r.rollups = r.file("rollups.db", rollupsBucket, partsBucket, rollupFeedBucket)
	r.Store = series.New(r.unit)
	return r, nil
}

// Close waits for the transactions under way.
func (r *Readings) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	err := r.rollups.close()
	for _, unit := range r.units {
		err = errors.Join(err, unit.log.close(), unit.sealed.close())
	}
	return err
}

func (r *Readings) unit(id fleet.ScaleUnit) series.Unit {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.units[id] == nil {
		r.units[id] = &unitFiles{
			log:    r.file(fmt.Sprintf("unit-%d-log.db", id), logBucket, marksBucket),
			sealed: r.file(fmt.Sprintf("unit-%d.db", id), headBucket, daysBucket),
		}
	}
	return r.units[id]
}

func (r *Readings) file(name string, buckets ...[]byte) *lazyFile {
	return &lazyFile{path: filepath.Join(r.dir, name), buckets: buckets, closed: r.closed}
}

// A lazyFile opens on first use, and tries again on each use until it can.
type lazyFile struct {
	path    string
	buckets [][]byte

	mu     sync.Mutex
	db     *bbolt.DB
	closed bool
}

func (f *lazyFile) view(read func(*bbolt.Tx) error) error { return f.run((*bbolt.DB).View, read) }

func (f *lazyFile) update(write func(*bbolt.Tx) error) error { return f.run((*bbolt.DB).Update, write) }

func (f *lazyFile) run(transact func(*bbolt.DB, func(*bbolt.Tx) error) error, work func(*bbolt.Tx) error) (err error) {
	// bbolt panics on a damaged page, and faults on one that the file has lost.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%s is damaged; restore it from a backup: %v", f.path, fault)
		}
	}()
	db, err := f.open()
	if err != nil {
		return err
	}
	return transact(db, work)
}

func (f *lazyFile) open() (_ *bbolt.DB, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, errClosed
	}
	if f.db == nil {
		f.db, err = openFile(f.path, f.buckets...)
	}
	return f.db, err
}

func (f *lazyFile) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	if f.db == nil {
		return nil
	}
	return f.db.Close()
}

package bolt

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	// The reserve is an eighth of the disk, up to maxReserve. Bulk data leaves as much again free, for sealing and pruning.
	maxReserve = 64 << 20

	// leastRoom is enough for a broadcast, or for a batch of readings.
	leastRoom = 256 << 10
)

// A Reserve implements store.Reserve. It has the file system allot blocks past
// the end of the files that commands need, where no other file or program can take them.
type Reserve struct {
	core     *Backend
	readings *Readings
	allotted map[string]int64 // by path, the offset up to which that is done
}

var _ store.Reserve = (*Reserve)(nil)

// NewReserve returns the reserve of a data folder.
func NewReserve(core *Backend, readings *Readings) *Reserve {
	return &Reserve{core, readings, make(map[string]int64)}
}

// SpendReserve has nothing to spend, as the file already owns its reserve.
func (*Backend) SpendReserve(context.Context) bool { return false }

func (r *Reserve) Keep(context.Context) error {
	db := r.core.db
	_, reserve, err := roomIn(filepath.Dir(db.path))
	if err != nil {
		return err
	}
	if err = r.allot(db, reserve); err == nil {
		err = r.allot(r.core.presence, reserve/8)
	} else if errors.Is(err, store.ErrFull) {
		err = r.allot(db, leastRoom)
		if err != nil && db.Stats().FreeAlloc < leastRoom {
			return err
		}
	}
	if db.ranOut.Load() { // as under a quota, or where a file system copies on write
		return db.Update(func(*bbolt.Tx) error { return nil })
	}
	if errors.Is(err, store.ErrFull) {
		return nil
	}
	return err
}

// allot makes sure of room past the last page that a file uses.
func (r *Reserve) allot(f guardedFile, room int64) error {
	end, err := look(f.View, (*bbolt.Tx).Size)
	if err != nil || end+room <= r.allotted[f.path] {
		return err
	}
	if err := preallocate(f.path, end, room); err != nil {
		return explainFull(f.path, err)
	}
	r.allotted[f.path] = end + room
	return nil
}

func (r *Reserve) Room() error { return checkRoom(filepath.Dir(r.core.db.path)) }

// RoomForReadings counts the log's own free pages, since retention makes no file smaller.
func (r *Reserve) RoomForReadings(unit fleet.ScaleUnit) error {
	err := checkRoom(r.readings.dir)
	if err != nil && r.readings.unit(unit).(*unitFiles).log.freeBytes() >= leastRoom {
		return nil
	}
	return err
}

func checkRoom(dir string) error {
	free, reserve, err := roomIn(dir)
	if err == nil && free < reserve {
		return fmt.Errorf("%w; free some space for %s, or enlarge its volume, until %d MiB are free", store.ErrReserved, dir, (reserve-1)>>20+1)
	}
	return err
}

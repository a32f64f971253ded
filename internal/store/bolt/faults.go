package bolt

import (
	"fmt"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

// damaged names the fix for a file that cannot be read.
func damaged(path string, cause any) error {
	fix := "restore the data folder from a backup"
	if filepath.Base(path) != coreFile {
		fix += ", or move this file away, which loses only what it holds, and restart"
	}
	return fmt.Errorf("%s is damaged; %s: %v", path, fix, cause)
}

// explainFull names the fix if a write failed for want of room.
func explainFull(path string, err error) error {
	// bbolt passes on only the text of some errors.
	is := func(cause error) bool { return strings.HasSuffix(err.Error(), cause.Error()) }
	if err == nil || fleet.IsRefusal(err) || !slices.ContainsFunc([]error{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG}, is) {
		return err
	}
	return fmt.Errorf("%w; free some space for %s, or enlarge its volume or quota: %w", store.ErrFull, filepath.Dir(path), err)
}

// guard turns damage into an error: bbolt panics on a bad page, and faults on one that the file has lost.
func guard(path string, work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = damaged(path, fault)
		}
	}()
	return work()
}

// A guardedFile is one whose failures are errors that name their fix.
type guardedFile struct {
	*bbolt.DB
	path string
}

func openGuarded(path string, buckets ...[]byte) (f guardedFile, err error) {
	f.path = path
	err = guard(path, func() error {
		f.DB, err = openFile(path, buckets...)
		return err
	})
	return f, err
}

func (f guardedFile) View(read func(*bbolt.Tx) error) error {
	return guard(f.path, func() error { return f.DB.View(read) })
}

func (f guardedFile) Update(write func(*bbolt.Tx) error) error {
	return guard(f.path, func() error { return explainFull(f.path, f.DB.Update(write)) })
}

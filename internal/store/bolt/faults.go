package bolt

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

var errDamaged = errors.New("is damaged")

// damaged names the fix for a file that cannot be read.
func damaged(path string, cause any) error {
	fix := "restore the data folder from a backup"
	if filepath.Base(path) != coreFile {
		fix += ", or move this file away, which loses only what it holds, and restart"
	}
	return fmt.Errorf("%s %w; %s: %v", path, errDamaged, fix, cause)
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

// guard turns a panic into an error. bbolt panics on a bad page, and faults on one that
// the file has lost. Any other panic is a bug, for which the file is not to blame.
func guard(path string, work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch fault := recover(); {
		case fault == nil:
		case isDamage(fault):
			err = damaged(path, fault)
		default:
			err = fmt.Errorf("a bug in kingfleet undid a transaction on %s; please report it: panic: %v\n%s", path, fault, debug.Stack())
		}
	}()
	return work()
}

// isDamage must be called by the deferred function that recovered, while the stack shows who panicked.
func isDamage(fault any) bool {
	if _, unmapped := fault.(interface{ Addr() uintptr }); unmapped {
		return true
	}
	if failure, ok := fault.(runtime.Error); ok && strings.Contains(failure.Error(), "nil pointer") { // as from a bucket that was never made
		return false
	}
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)]) // from the runtime's panic on
	for {
		if frame, more := frames.Next(); !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return strings.HasPrefix(frame.Function, "go.etcd.io/bbolt")
		}
	}
}

// A guardedFile is one whose failures are errors that name their fix.
type guardedFile struct {
	*bbolt.DB
	path   string
	ranOut *atomic.Bool // whether the last write found the disk full
}

func openGuarded(path string, buckets ...[]byte) (f guardedFile, err error) {
	f.path, f.ranOut = path, new(atomic.Bool)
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
	err := guard(f.path, func() error { return explainFull(f.path, f.DB.Update(write)) })
	if full := errors.Is(err, store.ErrFull); full || err == nil {
		f.ranOut.Store(full)
	}
	return err
}

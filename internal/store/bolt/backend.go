// Package bolt keeps one machine's state in bbolt files in a data folder.
//
// bbolt has one writer for each file, so what must not delay a command has a
// file of its own: presence, the spool, and each scale unit's readings.
package bolt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/store"
)

// Backend implements store.Backend.
type Backend struct {
	background.Signal
	db       guardedFile
	presence guardedFile // also has the tables that are Aside
	spool    guardedFile
	turns    store.Turns // at writing db
}

var _ store.Backend = (*Backend)(nil)

// Open opens the data folder, and creates it if need be.
func Open(dataDir string) (*Backend, error) {
	if err := prepareFolder(dataDir); err != nil {
		return nil, err
	}
	db, err := openGuarded(filepath.Join(dataDir, coreFile), append(tableBuckets(coreFile),
		devicesBucket, deviceChangesBucket, importsBucket, commandsBucket, ledgersBucket, remarksBucket, commandIndexBucket,
		slotsBucket, jobHeadsBucket, openRunsBucket)...)
	if err != nil {
		return nil, err
	}
	presence, err := openGuarded(filepath.Join(dataDir, presenceFile), append(tableBuckets(presenceFile), onlineBucket, tracesBucket, flagsBucket)...)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	spool, err := openGuarded(filepath.Join(dataDir, spoolFile), spoolBucket, spoolSizesBucket)
	if err != nil {
		return nil, errors.Join(err, db.Close(), presence.Close())
	}
	b := &Backend{db: db, presence: presence, spool: spool, turns: store.NewTurns()}
	if err := b.completeIndexes(); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Backend) Close() error {
	return errors.Join(b.db.Close(), b.presence.Close(), b.spool.Close())
}

const (
	coreFile     = "fleet.db"
	presenceFile = "presence.db"

	// RestoreDraft is in a data folder for as long as a restore is unfinished.
	RestoreDraft = "unfinished-restore"
)

// prepareFolder creates a data folder, and refuses one that would wrongly start as a new fleet.
func prepareFolder(dataDir string) error {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return fmt.Errorf("cannot create the data folder; choose another --data-dir: %w", err)
	}
	has := func(name string) bool {
		info, err := os.Stat(filepath.Join(dataDir, name))
		return err == nil && (info.IsDir() || info.Size() > 0)
	}
	switch {
	case has(RestoreDraft):
		return fmt.Errorf("a restore into %s has not finished; wait for it, or empty the folder and restore again", dataDir)
	case has(presenceFile) && !has(coreFile):
		return fmt.Errorf("%s is missing or empty, though the folder has been in use; restore from a backup, or empty the folder to start afresh",
			filepath.Join(dataDir, coreFile))
	}
	return nil
}

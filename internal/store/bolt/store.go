// Package bolt keeps one machine's state in bbolt files in a data folder.
//
// bbolt has one writer for each file, so what must not hold up a command has a
// file of its own: presence, the spool, and each scale unit's readings.
package bolt

import (
	"context"
	"errors"
	"path/filepath"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/store"
)

// Store implements store.Core.
type Store struct {
	store.Signal
	db       guardedFile
	presence guardedFile
	spool    guardedFile
	turns    store.Turns // at writing db
}

var _ store.Core = (*Store)(nil)

// Open opens the data folder, and creates it if need be.
func Open(dataDir string) (*Store, error) {
	if err := prepareFolder(dataDir); err != nil {
		return nil, err
	}
	db, err := openGuarded(filepath.Join(dataDir, coreFile),
		devicesBucket, deviceChangesBucket, importsBucket, allowListBucket, activationsBucket,
		eventsBucket, openEventsBucket, eventKeysBucket, eventReportsBucket,
		commandsBucket, ledgersBucket, remarksBucket, commandIndexBucket,
		slotsBucket, usersBucket, credentialsBucket, credentialIndexBucket, auditBucket, auditByUserBucket,
		jobsBucket, jobNamesBucket, jobVersionsBucket, jobChangesBucket, jobValuesBucket, jobHeadsBucket,
		runsBucket, openRunsBucket, runRequestsBucket, alertsBucket, latestAlertsBucket, alertsToPostBucket, instancesBucket)
	if err != nil {
		return nil, err
	}
	presence, err := openGuarded(filepath.Join(dataDir, presenceFile), onlineBucket, tracesBucket, flagsBucket, sessionsBucket)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	spool, err := openGuarded(filepath.Join(dataDir, spoolFile), spoolBucket, spoolSizesBucket)
	if err != nil {
		return nil, errors.Join(err, db.Close(), presence.Close())
	}
	s := &Store{db: db, presence: presence, spool: spool, turns: store.NewTurns()}
	if err := s.completeIndexes(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close waits for the transactions under way.
func (s *Store) Close() error {
	return errors.Join(s.db.Close(), s.presence.Close(), s.spool.Close())
}

// write runs one transaction, with the audit entry that ctx holds, and wakes the
// followers if it has news for them.
func (s *Store) write(ctx context.Context, change func(tx *commandTx) error) error {
	done, err := s.turns.Take(ctx)
	if err != nil {
		return err
	}
	defer done()

	tx := commandTx{presence: &s.presence}
	audit := store.AuditOf(ctx)
	err = s.db.Update(func(raw *bbolt.Tx) error {
		tx.Tx = raw
		if err := change(&tx); err != nil {
			return err
		}
		return tx.Audit(audit.Entry())
	})
	audit.Settle(err)
	if err == nil && tx.hasNews {
		s.Notify()
	}
	return err
}

// read runs one read-only transaction.
func read[T any](s *Store, query func(tx *commandTx) (T, error)) (result T, err error) {
	err = s.db.View(func(raw *bbolt.Tx) error {
		result, err = query(&commandTx{Tx: raw, presence: &s.presence})
		return err
	})
	return result, err
}

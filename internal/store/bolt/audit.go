package bolt

import (
	"context"
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/store"
)

var (
	auditBucket       = []byte("audit")         // seq: entry
	auditByUserBucket = []byte("audit_by_user") // user, 0, seq: nothing
)

func auditUserKey(entry *access.AuditEntry) []byte {
	return append(pairKey(entry.User, ""), key64(entry.Seq)...)
}

func (tx *commandTx) Audit(entry *access.AuditEntry) (err error) {
	if entry == nil {
		return nil
	}
	log := tx.Bucket(auditBucket)
	if entry.Seq, err = log.NextSequence(); err != nil {
		return err
	}
	return errors.Join(putJSON(log, key64(entry.Seq), entry), tx.Bucket(auditByUserBucket).Put(auditUserKey(entry), nil))
}

func (s *Store) WriteAudit(ctx context.Context) error {
	return s.write(ctx, func(*commandTx) error { return nil })
}

func (s *Store) ListAudit(_ context.Context, query store.AuditQuery) ([]access.AuditEntry, error) {
	return read(s, func(tx *commandTx) (entries []access.AuditEntry, err error) {
		seqs := descending(tx.Bucket(auditBucket), nil, query.Before)
		if query.User != "" {
			seqs = descending(tx.Bucket(auditByUserBucket), pairKey(query.User, ""), query.Before)
		}
		for seq := range seqs {
			var entry access.AuditEntry
			if _, err := getJSON(tx.Bucket(auditBucket), key64(seq), &entry); err != nil {
				return nil, err
			}
			if entries = append(entries, entry); len(entries) == query.Limit {
				break
			}
		}
		return entries, nil
	})
}

func (s *Store) PruneAudit(ctx context.Context, before time.Time) error {
	return pruneValues(ctx, s, auditBucket,
		func(entry access.AuditEntry) (expired, last bool) {
			return entry.At.Before(before), !entry.At.Before(before)
		},
		func(tx *commandTx, entry access.AuditEntry) error {
			return errors.Join(tx.Bucket(auditBucket).Delete(key64(entry.Seq)), tx.Bucket(auditByUserBucket).Delete(auditUserKey(&entry)))
		})
}

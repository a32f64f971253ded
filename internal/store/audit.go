package store

import (
	"context"
	"encoding/json"
	"maps"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

// AuditLog has an entry for each change, which writes its own: see WithAudit.
var AuditLog = table.Declare(&Tables, table.Layout{
	Name: "audit", Noun: "audit entries", Key: []string{"seq"}, Serial: true, Expiry: "at_ns", Indexes: []table.Index{auditByUser},
}, func(e *access.AuditEntry) table.Columns {
	return table.Columns{"seq": &e.Seq, "at_ns": &e.At, "user_name": &e.User}
})

var auditByUser = table.Index{Name: "audit_by_user", Columns: []string{"user_name"}}

// WriteAudit stores the entry that waits in ctx, for an act that changes nothing in the store.
func (s *Store) WriteAudit(ctx context.Context) error {
	return s.Write(ctx, func(Tx) error { return nil })
}

// Audit adds an entry to the log, beside any that waits in the context.
func (tx Tx) Audit(entry access.AuditEntry) error { return tx.Apply(AuditLog.Put(entry)) }

func (s *Store) ListAudit(ctx context.Context, query AuditQuery) ([]access.AuditEntry, error) {
	q := table.Query{Backward: true, After: table.Cursor(query.Before), Limit: query.Limit}
	if query.User != "" {
		q.Index, q.Where = auditByUser, []table.Condition{table.Is("user_name", query.User)}
	}
	return AuditLog.Select(s.Reader(ctx), q)
}

// A scan of the log reads so many entries at a time, and for so long.
const (
	auditScanStep = 100
	auditScanTime = time.Second
)

// ScanAudit visits the entries before one, newest first, for as long as visit returns true: a user's, or
// everyone's. If its time runs out first, it returns the entry before which to go on, and otherwise 0.
func (s *Store) ScanAudit(ctx context.Context, before uint64, user string, visit func(access.AuditEntry) bool) (unread uint64, err error) {
	for began := time.Now(); time.Since(began) < auditScanTime; {
		entries, err := s.ListAudit(ctx, AuditQuery{Before: before, Limit: auditScanStep, User: user})
		for _, entry := range entries {
			if before = entry.Seq; !visit(entry) {
				return 0, nil
			}
		}
		if len(entries) < auditScanStep {
			return 0, err
		}
	}
	return before, nil
}

func (s *Store) PruneAudit(ctx context.Context, before time.Time) error {
	return s.Purge(ctx, AuditLog.Expired(before, table.Until(func(e *access.AuditEntry) bool { return !e.At.Before(before) })))
}

// An AuditQuery selects one page of entries, newest first.
type AuditQuery struct {
	Before uint64 // 0 starts at the newest
	Limit  int
	User   string // only this user's, if it is set
}

// An Audit is an entry that waits for its change. A nil one ignores every call.
type Audit struct {
	mu      sync.Mutex
	entry   access.AuditEntry
	written bool
}

type auditKey struct{}

// WithAudit makes the first write that commits under the context store entry in
// the same transaction, so a new kind of change is audited without a line of its own.
func WithAudit(ctx context.Context, entry access.AuditEntry) context.Context {
	entry.Seq, entry.Details = 0, map[string]json.RawMessage{}
	return context.WithValue(ctx, auditKey{}, &Audit{entry: entry})
}

// Unaudited is for a write that only prepares or renews a change. The entry waits for the next.
func Unaudited(ctx context.Context) context.Context {
	return context.WithValue(ctx, auditKey{}, (*Audit)(nil))
}

// AuditOf returns what waits in ctx, or nil.
func AuditOf(ctx context.Context) *Audit {
	audit, _ := ctx.Value(auditKey{}).(*Audit)
	return audit
}

func (a *Audit) edit(change func()) {
	if a != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		change()
	}
}

// Note adds a detail, which must encode as JSON and hold no secret.
func (a *Audit) Note(name string, value any) {
	a.edit(func() { a.entry.Details[name], _ = json.Marshal(value) })
}

// Attribute names the user behind a request that is only now proving who made it.
func (a *Audit) Attribute(user string) { a.edit(func() { a.entry.User = user }) }

// Entry returns a copy of the entry as it would now be written, or nil if none waits.
func (a *Audit) Entry() (entry *access.AuditEntry) {
	a.edit(func() {
		if !a.written {
			entry = new(a.entry)
			entry.At, entry.Details = time.Now().UTC(), maps.Clone(entry.Details)
		}
	})
	return entry
}

// change returns what the entry adds to a transaction.
func (a *Audit) change() table.Change {
	if entry := a.Entry(); entry != nil {
		return AuditLog.Put(*entry)
	}
	return table.Change{}
}

// settle takes the outcome of that transaction, and passes it on.
func (a *Audit) settle(err error) error {
	a.edit(func() { a.written = a.written || err == nil })
	return err
}

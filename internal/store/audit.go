package store

import (
	"context"
	"encoding/json"
	"maps"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

// AuditLog keeps the audit log. A change writes its own entry: see WithAudit.
type AuditLog interface {
	// WriteAudit stores the entry that waits in ctx, for an act that changes nothing in the store.
	WriteAudit(ctx context.Context) error

	ListAudit(ctx context.Context, query AuditQuery) ([]access.AuditEntry, error)
	PruneAudit(ctx context.Context, before time.Time) error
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
// the same transaction. Each store does that in the one function through which it
// writes, so a new kind of change is audited without a line of its own.
func WithAudit(ctx context.Context, entry access.AuditEntry) context.Context {
	entry.Details = map[string]json.RawMessage{}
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

// Entry returns what a store must add to its transaction, or nil.
func (a *Audit) Entry() (entry *access.AuditEntry) {
	a.edit(func() {
		if !a.written {
			entry = new(a.entry)
			entry.At, entry.Details = time.Now().UTC(), maps.Clone(entry.Details)
		}
	})
	return entry
}

// Settle takes the outcome of that transaction.
func (a *Audit) Settle(err error) { a.edit(func() { a.written = a.written || err == nil }) }

package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/etag"
)

// The details of an audit entry that say what an edit was made to, and what it changed.
const (
	auditedSubject = "subject"
	auditedTitle   = "title"
	auditedEdits   = "edits"

	// AuditedImport lists what an import did to enrolled devices.
	AuditedImport = "changes"
)

type ifMatchKey struct{}

// WithIfMatch makes each Edit under the context depend on the value of an If-Match header.
func WithIfMatch(ctx context.Context, ifMatch string) context.Context {
	return context.WithValue(ctx, ifMatchKey{}, ifMatch)
}

// IfMatch returns what WithIfMatch was given, or "".
func IfMatch(ctx context.Context) string {
	ifMatch, _ := ctx.Value(ifMatchKey{}).(string)
	return ifMatch
}

// Edit calls change, which alters the record that it is given a pointer to, unless the request expects another
// version of that. It notes the difference for the audit log. Call it where no other write can come between
// the record's read and its write: in the transaction, or in a loop that starts again on ErrStale.
func Edit(ctx context.Context, record etag.Editable, change func() error) error {
	before := record.Editable()
	if err := before.Check(IfMatch(ctx)); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	AuditOf(ctx).Note(auditedSubject, before.Subject)
	if before.Title != "" {
		AuditOf(ctx).Note(auditedTitle, before.Title)
	}
	AuditOf(ctx).Note(auditedEdits, append([]etag.Change{}, before.Diff(record.Editable())...))
	return nil
}

// Blame fills in who made each change of a mismatch and when, as far as the latest audit entries tell.
func (s *Store) Blame(ctx context.Context, m *etag.Mismatch) error {
	subjects := append([]string{m.Subject}, m.Related...)
	open := make(map[string]*etag.Change)
	for i := range m.Changes {
		open[m.Changes[i].Field] = &m.Changes[i]
	}
	_, err := s.ScanAudit(ctx, 0, "", func(entry access.AuditEntry) bool {
		for _, edit := range editsIn(entry, subjects) {
			// If the values differ, the field has since been changed in a way that is not noted.
			if change := open[edit.Field]; change != nil && bytes.Equal(change.To, edit.To) {
				change.From, change.By, change.At = edit.From, cmp.Or(entry.User, entry.Token), entry.At
			}
			delete(open, edit.Field)
		}
		return len(open) > 0
	})
	return err
}

// editsIn returns what an entry says was done to some subjects. A detail that is absent or of another form says nothing.
func editsIn(entry access.AuditEntry, subjects []string) (edits []etag.Change) {
	var subject string
	if json.Unmarshal(entry.Details[auditedSubject], &subject) == nil && slices.Contains(subjects, subject) {
		_ = json.Unmarshal(entry.Details[auditedEdits], &edits)
	}
	var imported []struct {
		ID       string
		Old, New map[string]json.RawMessage
	}
	_ = json.Unmarshal(entry.Details[AuditedImport], &imported)
	for _, row := range imported {
		if slices.Contains(subjects, (&device.Device{ID: row.ID}).Editable().Subject) {
			for field, value := range row.New {
				edits = append(edits, etag.Change{Field: field, From: row.Old[field], To: value})
			}
		}
	}
	return edits
}

package devices

import (
	"context"
	"encoding/json"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/store"
)

// What an import's audit entry holds at most.
const (
	maxAuditedBytes = 128 << 10
	maxAuditedIDs   = 100
)

// The details of an import's audit entry that hold its UpdatedDevices, and count those that did not fit.
const (
	auditedChanges   = store.AuditedImport
	auditedOmissions = "changes_not_listed"
)

// audit notes the first changes, as many as fit.
func (r *ImportResult) audit(entry *store.Audit) {
	var exempt []string
	var changes []json.RawMessage
	room := maxAuditedBytes
	for _, updated := range r.Updated {
		change, _ := json.Marshal(updated) // validated, so no number is NaN
		if room -= len(change); room < 0 {
			break
		}
		changes = append(changes, change)
	}
	for _, created := range r.Created {
		if created.Exempt && len(exempt) < maxAuditedIDs {
			exempt = append(exempt, created.ID)
		}
	}
	entry.Note("created", len(r.Created))
	entry.Note("updated", len(r.Updated))
	if len(changes) > 0 {
		entry.Note(auditedChanges, changes)
	}
	if left := len(r.Updated) - len(changes); left > 0 {
		entry.Note(auditedOmissions, left)
	}
	if len(exempt) > 0 {
		entry.Note("created_exempt", exempt)
	}
}

// ImportedChanges returns what the import with an audit entry did to enrolled devices.
func (s *Service) ImportedChanges(ctx context.Context, by access.Caller, seq uint64) (updated []UpdatedDevice, err error) {
	if err := MayUndoImports.Check(by); err != nil {
		return nil, err
	}
	switch entries, err := s.store.ListAudit(ctx, store.AuditQuery{Before: seq + 1, Limit: 1}); {
	case err != nil:
		return nil, err
	case len(entries) == 0 || entries[0].Seq != seq || json.Unmarshal(entries[0].Details[auditedChanges], &updated) != nil:
		return nil, fleet.NotFoundf("audit entry %d is not an import that changed enrolled devices; check its seq", seq)
	case entries[0].Details[auditedOmissions] != nil:
		return nil, fleet.Conflictf("the import changed more than its audit entry holds; use the undo file that the import itself gave")
	}
	return updated, nil
}

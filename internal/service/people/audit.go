package people

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/etag"
	"github.com/kingfleet/kingfleet/internal/store"
)

// Audit returns a page of the audit log, latest first, and the Before of the next page, or 0. With a
// search, it keeps the entries that have it as part of a name; such a page may be short, and yet not the last.
func (s *Service) Audit(ctx context.Context, by access.Caller, query store.AuditQuery, search string) (page []access.AuditEntry, next uint64, err error) {
	if err := MayReadAudit.Check(by); err != nil {
		return nil, 0, err
	}
	query.User, search = strings.ToLower(strings.TrimSpace(query.User)), strings.ToLower(strings.TrimSpace(search))
	unread, err := s.store.ScanAudit(ctx, query.Before, query.User, func(entry access.AuditEntry) bool {
		if search != "" && !strings.Contains(strings.ToLower(namesIn(entry)), search) {
			return true
		}
		if len(page) == query.Limit {
			next = page[len(page)-1].Seq
			return false
		}
		page = append(page, entry)
		return true
	})
	return page, cmp.Or(next, unread), err
}

// namesIn returns the words by which people look for an entry, one name to a line.
func namesIn(entry access.AuditEntry) string {
	names := []string{entry.User, entry.Token, entry.Request, strings.ReplaceAll(entry.Action, "-", " ")}
	for _, detail := range []string{"title", "name", "group", "id"} {
		var name string
		_ = json.Unmarshal(entry.Details[detail], &name) // most entries lack most of them
		names = append(names, name)
	}
	return strings.Join(names, "\n")
}

// Blame says who made the changes for which an edit was refused. It needs no rule: the caller was allowed to edit the subject.
func (s *Service) Blame(ctx context.Context, mismatch *etag.Mismatch) error {
	return s.store.Blame(ctx, mismatch)
}

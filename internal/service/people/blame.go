package people

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/fleet/etag"
)

// Blame says who made the changes for which an edit was refused. It needs no rule: the caller was allowed to edit the subject.
func (s *Service) Blame(ctx context.Context, mismatch *etag.Mismatch) error {
	return s.store.Blame(ctx, mismatch)
}

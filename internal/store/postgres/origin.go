package postgres

import (
	"context"
	"fmt"
)

// FromDump reports whether the database was restored from a dump, and has not been adopted since.
func (b *Backend) FromDump(ctx context.Context) (restored bool, err error) {
	if err := readerOn(ctx, b.pool).scan([]any{&restored}, `SELECT this_copy.id <> adopted_copy.id FROM this_copy, adopted_copy`); err != nil {
		return false, fmt.Errorf("cannot tell whether the database was restored; if a restore is under way let it finish, and if it failed do it again: %w", err)
	}
	return restored, nil
}

// Adopt records that this copy of the database is the one in use.
func (b *Backend) Adopt(ctx context.Context) error {
	return b.execute(ctx, `UPDATE adopted_copy SET id = (SELECT id FROM this_copy), timeline = `+thisTimeline)
}

package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

// dataFaults are the classes of SQLSTATE that blame a value: data exception, and program limit exceeded.
var dataFaults = []string{"22", "54"}

func (s *Store) RecordReceipts(ctx context.Context, receipts []command.Receipt, now time.Time) ([]command.Receipt, error) {
	batch := commandtx.NewReceipts(receipts)
	err := s.writeWhileMore(ctx, func(tx *commandTx) (bool, error) { return batch.Enter(tx, now) })
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && slices.Contains(dataFaults, refusal.Code[:2]) {
		err = fmt.Errorf("%w: %w", store.ErrUnstorable, err)
	}
	return batch.Strays, err
}

// FirstRemarks goes device by device, so that PostgreSQL unpacks no result past the last.
func (s *Store) FirstRemarks(ctx context.Context, cmd command.Seq, devices []fleet.DeviceNumber) ([]command.Remark, error) {
	return selectAll(ctx, s.pool, func(row pgx.CollectableRow) (remark command.Remark, err error) {
		err = row.Scan(&remark.Reason, (*[]byte)(&remark.Result))
		return remark, err
	}, `
		WITH RECURSIVE page (place, size, reason, result) AS (
			SELECT 0, 0, NULL::text, NULL::text
			UNION ALL
			SELECT place + 1, size + coalesce(octet_length(r.reason), 0) + coalesce(octet_length(r.result), 0), r.reason, r.result
			FROM page LEFT JOIN LATERAL (
				SELECT reason, result::text FROM remarks WHERE seq = $1 AND device = ($2::bigint[])[place + 1] LIMIT 1) r ON true
			WHERE place < cardinality($2::bigint[]) AND size < $3)
		SELECT coalesce(reason, ''), result FROM page WHERE place > 0 ORDER BY place`, cmd, devices, store.RemarkBytes)
}

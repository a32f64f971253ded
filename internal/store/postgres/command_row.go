package postgres

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

const (
	fixedColumns = `seq, id, name, params, target, priority, sender_kind, sender_name,
		created_ns, starts_ns, ends_ns, expires_ns, ttl_nanoseconds,
		replace_key, replaces_id, replaces_priority, replaces_held_ns, idempotency_key, fingerprint, rollout`
	changingColumns = `revision, finished_ns, ledger, rollout_progress, due_ns, live_timed, live_shed, live_replace_key, waiting_for`

	selectCommands = `SELECT ` + fixedColumns + `, revision, finished_ns, ledger, rollout_progress FROM commands `
)

func scanCommand(row pgx.CollectableRow) (*fleet.Record, error) {
	r := &fleet.Record{Ledger: new(fleet.Ledger)}
	var ledger []byte
	err := row.Scan(
		&r.Seq, &r.ID, &r.Name, (*[]byte)(&r.Params), &r.Target, &r.Priority, &r.SentBy.Kind, &r.SentBy.Name,
		(*nanoTime)(&r.CreatedAt), (*nanoTime)(&r.StartsAt), (*nanoTime)(&r.EndsAt), (*nanoTime)(&r.ExpiresAt), (*int64)(&r.TTL),
		&r.ReplaceKey, &r.Replaces.ID, &r.Replaces.Priority, (*nanoTime)(&r.Replaces.HeldUntil), &r.IdempotencyKey, &r.Fingerprint, &r.Rollout,
		&r.Revision, (*nanoTime)(&r.FinishedAt), &ledger, &r.Progress,
	)
	if err != nil {
		return nil, err
	}
	return r, r.Ledger.UnmarshalBinary(ledger)
}

func (tx *commandTx) Insert(r *fleet.Record) error {
	changing, err := changingValues(r)
	if err != nil {
		return err
	}
	audience := commandtx.NarrowAudience(r)
	fixed := []any{
		audience, r.Seq, r.ID, r.Name, []byte(r.Params), r.Target, r.Priority, r.SentBy.Kind, r.SentBy.Name,
		nanoTime(r.CreatedAt), nanoTime(r.StartsAt), nanoTime(r.EndsAt), nanoTime(r.ExpiresAt), int64(r.TTL),
		r.ReplaceKey, r.Replaces.ID, r.Replaces.Priority, nanoTime(r.Replaces.HeldUntil), r.IdempotencyKey, r.Fingerprint, r.Rollout,
	}
	tx.queue(`
		WITH history AS (INSERT INTO device_commands (device, seq) SELECT unnest($1::bigint[]), $2::bigint)
		INSERT INTO commands (narrow_audience, `+fixedColumns+`, `+changingColumns+`)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14,
			$15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30)`,
		slices.Concat(fixed, changing)...)
	return nil
}

func (tx *commandTx) Update(r *fleet.Record) error {
	changing, err := changingValues(r)
	if err != nil {
		return err
	}
	delete(tx.preloaded, r.ID)
	tx.queue(`UPDATE commands SET (`+changingColumns+`) = ($1, $2, $3, $4, $5, $6, $7, $8, $9) WHERE seq = $10`, append(changing, r.Seq)...)
	return nil
}

func changingValues(r *fleet.Record) ([]any, error) {
	ledger, err := r.Ledger.MarshalBinary()
	facets := commandtx.FacetsOf(r)
	return []any{
		r.Revision, nanoTime(r.FinishedAt), ledger, r.Progress,
		nanoTime(facets.DueAt), facets.Timed, facets.Shed, facets.ReplaceKey, facets.WaitingFor,
	}, err
}

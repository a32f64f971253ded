package postgres

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

const (
	fixedColumns = `seq, id, name, params, target, priority, sender_kind, sender_name,
		created_ns, starts_ns, ends_ns, expires_ns, ttl_nanoseconds,
		replace_key, replaces_id, replaces_priority, replaces_held_ns, idempotency_key, fingerprint, rollout`
	changingColumns = `revision, finished_ns, ledger, rollout_progress, due_ns, live_timed, sweep, live_replace_key, waiting_for, live_held`

	selectCommands = `SELECT ` + fixedColumns + `, revision, finished_ns, ledger, rollout_progress, sweep,
		coalesce(sender, json_build_object('kind', sender_kind, 'name', sender_name)) FROM commands `
)

// selectAbridged leaves out a long list of devices. Asking for a value's size does not read it.
var selectAbridged = strings.Replace(selectCommands, " target,", ` CASE WHEN pg_column_size(target) > 2048 THEN '{"devices":[]}' ELSE target END,`, 1)

func scanCommand(row pgx.CollectableRow) (*command.Record, error) {
	r := &command.Record{Ledger: new(command.Ledger)}
	var ledger []byte
	err := row.Scan(
		&r.Seq, &r.ID, &r.Name, (*[]byte)(&r.Params), &r.Target, &r.Priority, &r.SentBy.Kind, &r.SentBy.Name,
		(*nanoTime)(&r.CreatedAt), (*nanoTime)(&r.StartsAt), (*nanoTime)(&r.EndsAt), (*nanoTime)(&r.ExpiresAt), (*int64)(&r.TTL),
		&r.ReplaceKey, &r.Replaces.ID, &r.Replaces.Priority, (*nanoTime)(&r.Replaces.HeldUntil), &r.IdempotencyKey, &r.Fingerprint, &r.Rollout,
		&r.Revision, (*nanoTime)(&r.FinishedAt), &ledger, &r.Progress, &r.Sweep, &r.SentBy,
	)
	if err != nil {
		return nil, err
	}
	return r, r.Ledger.UnmarshalBinary(ledger)
}

// An audience is passed as text, since an array of them cannot be ragged.
const (
	insertHead = `WITH inserted AS (INSERT INTO commands (narrow_audience, ` + fixedColumns + `, ` + changingColumns + `, sender, trait, place_ns)`
	insertTail = ` RETURNING narrow_audience, seq, trait, place_ns)
		INSERT INTO device_commands (device, seq, trait, place_ns) SELECT unnest(narrow_audience), seq, trait, place_ns FROM inserted`

	insertOne = insertHead + `
		VALUES ($1::text::bigint[], $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14,
			$15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30, $31, $32, $33, $34)` + insertTail

	// insertMany takes an array for each column. With COPY, a node that paused would keep the change lock.
	insertMany = insertHead + `
		SELECT unnest($1::text[])::bigint[],
			unnest($2::bigint[]), unnest($3::text[]), unnest($4::text[]), unnest($5::json[]), unnest($6::json[]),
			unnest($7::text[]), unnest($8::text[]), unnest($9::text[]),
			unnest($10::bigint[]), unnest($11::bigint[]), unnest($12::bigint[]), unnest($13::bigint[]), unnest($14::bigint[]),
			unnest($15::text[]), unnest($16::text[]), unnest($17::text[]), unnest($18::bigint[]),
			unnest($19::text[]), unnest($20::text[]), unnest($21::json[]),
			unnest($22::bigint[]), unnest($23::bigint[]), unnest($24::bytea[]), unnest($25::json[]),
			unnest($26::bigint[]), unnest($27::boolean[]), unnest($28::json[]), unnest($29::text[]), unnest($30::bigint[]),
			unnest($31::boolean[]), unnest($32::json[]), unnest($33::text[]), unnest($34::bigint[])` + insertTail
)

func (tx *commandTx) Insert(r *command.Record) error {
	facets := commandtx.FacetsOf(r)
	changing, err := changingValues(r, facets)
	if err != nil {
		return err
	}
	if device := facets.WaitingFor; device != nil {
		if count, ok := tx.waiting[*device]; ok {
			tx.waiting[*device] = count + 1
		}
	}
	fixed := []any{
		arrayText(commandtx.NarrowAudience(r)),
		int64(r.Seq), r.ID, r.Name, []byte(r.Params), r.Target, string(r.Priority), string(r.SentBy.Kind), r.SentBy.Name,
		nanoTime(r.CreatedAt), nanoTime(r.StartsAt), nanoTime(r.EndsAt), nanoTime(r.ExpiresAt), int64(r.TTL),
		r.ReplaceKey, r.Replaces.ID, string(r.Replaces.Priority), nanoTime(r.Replaces.HeldUntil), r.IdempotencyKey, r.Fingerprint, r.Rollout,
	}
	tx.newRows = append(tx.newRows, slices.Concat(fixed, changing, []any{r.SentBy, string(commandtx.IndexedTrait(r)), nanoTime(r.Place().At)}))
	return nil
}

// queueNewRows inserts the new commands together, which spares PostgreSQL opening every index for each.
func (tx *commandTx) queueNewRows() {
	if len(tx.newRows) == 1 {
		tx.queued.Queue(insertOne, tx.newRows[0]...)
	} else if len(tx.newRows) > 1 {
		tx.queued.Queue(insertMany, columnsOf(tx.newRows)...)
	}
	tx.newRows = nil
}

func columnsOf(rows [][]any) []any {
	columns := make([]any, len(rows[0]))
	for i := range columns {
		column := make(pgtype.FlatArray[any], len(rows))
		for j, row := range rows {
			column[j] = row[i]
		}
		columns[i] = column
	}
	return columns
}

// arrayText writes devices as an array's literal, or as null if there is no list.
func arrayText(devices []fleet.DeviceNumber) pgtype.Text {
	numbers := make([]string, len(devices))
	for i, device := range devices {
		numbers[i] = strconv.FormatUint(uint64(device), 10)
	}
	return pgtype.Text{String: "{" + strings.Join(numbers, ",") + "}", Valid: devices != nil}
}

func (tx *commandTx) Update(r *command.Record) error {
	changing, err := changingValues(r, commandtx.FacetsOf(r))
	if err != nil {
		return err
	}
	delete(tx.preloaded, r.ID)
	maps.DeleteFunc(tx.waiting, func(device fleet.DeviceNumber, _ int) bool { return r.Ledger.Addresses(device) })
	tx.queue(`UPDATE commands SET (`+changingColumns+`) = ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) WHERE seq = $11`, append(changing, r.Seq)...)
	return nil
}

func changingValues(r *command.Record, facets commandtx.Facets) ([]any, error) {
	ledger, err := r.Ledger.MarshalBinary()
	return []any{
		int64(r.Revision), nanoTime(r.FinishedAt), ledger, r.Progress,
		nanoTime(facets.DueAt), facets.Timed, r.Sweep, facets.ReplaceKey, facets.WaitingFor, facets.Held,
	}, err
}

package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

const stagingSchema = "kingfleet_staging"

// A Staging is a schema in which a database's first tables are filled, out of
// sight of any node, until Publish puts them in place all at once.
type Staging struct {
	// URL is the database's, for Open and OpenReadings, but leads to the staging schema.
	URL string

	conn *pgx.Conn // holds the lock that keeps a second Staging out
	home string    // the schema that the database's own URL leads to
}

// Stage refuses a database that has Kingfleet's tables, and discards what an earlier Staging left.
func Stage(ctx context.Context, url string) (*Staging, error) {
	config, err := poolConfig(url)
	if err != nil {
		return nil, err
	}
	conn, err := dial(ctx, config.ConnConfig)
	if err != nil {
		return nil, fmt.Errorf("cannot use PostgreSQL; check that it is running, and that the database exists: %w", err)
	}
	s := &Staging{URL: withSetting(url, "search_path="+stagingSchema), conn: conn}
	if err := s.begin(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("database %s: %w", config.ConnConfig.Database, err)
	}
	return s, nil
}

// withSetting adds to either form of connection string. Of two settings with one name, the last holds.
func withSetting(url, setting string) string {
	if !strings.Contains(url, "://") {
		return url + " " + setting
	}
	address, query, _ := strings.Cut(url, "?")
	return address + "?" + strings.TrimPrefix(query+"&"+setting, "&")
}

func (s *Staging) begin(ctx context.Context) error {
	var alone, used bool
	err := s.conn.QueryRow(ctx, `
		SELECT pg_try_advisory_lock(hashtext('kingfleet staging')), current_schema(),
			coalesce(to_regclass('core_schema_versions'), to_regclass('readings_schema_versions')) IS NOT NULL`).Scan(&alone, &s.home, &used)
	switch {
	case err != nil:
		return err
	case !alone:
		return errors.New("another kingfleet is filling it; let that one finish")
	case used:
		return errors.New("it has Kingfleet's tables already, from a node or a finished migration; give a new, empty database")
	}

	left, err := s.relations(ctx)
	if err != nil {
		return err
	}
	for _, r := range left { // one at a time, as there may be more partitions than a transaction can lock
		if _, err := s.conn.Exec(ctx, "DROP "+r.Name+" CASCADE"); err != nil {
			return err
		}
	}
	if _, err := s.conn.Exec(ctx, "DROP SCHEMA IF EXISTS "+stagingSchema+" CASCADE; CREATE SCHEMA "+stagingSchema); err != nil {
		return fmt.Errorf("the URL's user must be able to create a schema, as its owner can: %w", err)
	}
	return nil
}

// A relation is a table or a view.
type relation struct {
	Name      string // as DROP and ALTER take it
	Partition bool
}

// relations lists what is staged, partitions first, and with them those that a failed Publish has moved.
func (s *Staging) relations(ctx context.Context) ([]relation, error) {
	rows, _ := s.conn.Query(ctx, `
		SELECT format('%s IF EXISTS %s', CASE relkind WHEN 'v' THEN 'VIEW' WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'TABLE' END, oid::regclass), relispartition
		FROM pg_class LEFT JOIN pg_inherits ON inhrelid = oid
		WHERE coalesce(inhparent, oid) IN (SELECT oid FROM pg_class WHERE relnamespace = to_regnamespace($1)) AND relkind IN ('r', 'p', 'v', 'm')
		ORDER BY relispartition DESC`, stagingSchema)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[relation])
}

// Publish moves the tables to where nodes look for them. Close the stores on URL first.
func (s *Staging) Publish(ctx context.Context) error {
	staged, err := s.relations(ctx)
	if err != nil {
		return err
	}
	var script strings.Builder // statements that are sent together are one transaction
	for _, r := range staged {
		move := fmt.Sprintf("ALTER %s SET SCHEMA %s;", r.Name, pgx.Identifier{s.home}.Sanitize())
		if !r.Partition {
			script.WriteString(move)
		} else if _, err := s.conn.Exec(ctx, move); err != nil { // there may be more than a transaction can lock
			return err
		}
	}
	// Without CASCADE this fails if anything was left behind.
	if _, err := s.conn.Exec(ctx, script.String()+"DROP SCHEMA "+stagingSchema); err != nil {
		return fmt.Errorf("put the new tables in place; if a node has been started on the database, give a new one: %w", err)
	}
	return nil
}

// Close leaves unpublished tables for the next Stage to discard.
func (s *Staging) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
	defer cancel()
	return s.conn.Close(ctx)
}

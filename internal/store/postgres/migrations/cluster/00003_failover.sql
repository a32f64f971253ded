-- +goose Up

-- The timeline on which the copy was adopted. Promoting a standby begins another.
ALTER TABLE adopted_copy ADD timeline bigint;
UPDATE adopted_copy SET timeline = ('x' || left(pg_walfile_name(pg_current_wal_flush_lsn()), 8))::bit(32)::bigint;

-- Those on which the nodes must agree, by flag.
ALTER TABLE nodes ADD settings json;

-- Times named *_ns are Unix nanoseconds. Package series owns the format of each data column.

-- +goose Up
CREATE TABLE reading_heads (
    unit    bigint PRIMARY KEY,
    version bigint NOT NULL,
    seals   bigint NOT NULL,
    catalog bytea
);

CREATE TABLE reading_log (
    unit       bigint      NOT NULL,
    id         bigint      GENERATED ALWAYS AS IDENTITY,
    xact       bigint      NOT NULL DEFAULT pg_current_xact_id()::text::bigint,
    first_band bigint      NOT NULL,
    last_band  bigint      NOT NULL,
    first_ns   bigint      NOT NULL,
    last_ns    bigint      NOT NULL,
    count      integer     NOT NULL,
    arrived    timestamptz NOT NULL,
    data       bytea       NOT NULL,
    PRIMARY KEY (unit, id)
);
CREATE INDEX ON reading_log (unit, xact);
ALTER TABLE reading_log ALTER data SET STORAGE EXTERNAL; -- too short-lived to be worth compressing

CREATE TABLE reading_marks (
    unit bigint NOT NULL,
    id   bigint GENERATED ALWAYS AS IDENTITY,
    data bytea  NOT NULL,
    PRIMARY KEY (unit, id)
);

-- Folded blocks. A partition for each scale unit and day is made when it is first needed.
CREATE TABLE reading_blocks (
    unit     bigint   NOT NULL,
    day      integer  NOT NULL,
    hour     smallint NOT NULL,
    band     bigint   NOT NULL,
    id       bigint   NOT NULL,
    first_ns bigint   NOT NULL,
    last_ns  bigint   NOT NULL,
    data     bytea    NOT NULL
) PARTITION BY RANGE (unit, day);
ALTER TABLE reading_blocks ALTER data SET STORAGE EXTERNAL; -- already compressed
CREATE INDEX ON reading_blocks (band, last_ns);

-- Blocks of single hours. In a day's partition, the space that folding frees would never be used again.
CREATE TABLE reading_hours (LIKE reading_blocks INCLUDING STORAGE);
CREATE INDEX ON reading_hours (unit, day, band, last_ns);

-- These three are used in the main database only.
CREATE TABLE rollups (
    scope    text   NOT NULL,
    name     text   NOT NULL,
    start_ns bigint NOT NULL,
    data     bytea  NOT NULL,
    PRIMARY KEY (scope, name, start_ns)
);
CREATE INDEX ON rollups USING brin (start_ns);

CREATE TABLE rollup_parts (
    start_ns bigint NOT NULL,
    unit     bigint NOT NULL,
    data     bytea  NOT NULL,
    PRIMARY KEY (start_ns, unit)
);

CREATE TABLE rollup_feed (
    revision bigint PRIMARY KEY,
    data     bytea  NOT NULL
);

-- +goose Up

-- An id tells databases of readings apart, whatever their URLs, and outlasts a dump or a failover.
CREATE TABLE placement (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    id       uuid  NOT NULL DEFAULT gen_random_uuid(),
    units    jsonb NOT NULL DEFAULT '{}' -- in the main database: for each scale unit that is elsewhere, the id there
);
INSERT INTO placement DEFAULT VALUES;

-- +goose Up

-- A dump leaves out a materialized view's rows and computes them again, so every
-- restored copy of the database gets an id of its own.
CREATE MATERIALIZED VIEW this_copy AS SELECT gen_random_uuid() AS id;

-- The copy that nodes last knew to be safe to serve from.
CREATE TABLE adopted_copy (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    id       uuid NOT NULL
);
INSERT INTO adopted_copy (id) SELECT id FROM this_copy;

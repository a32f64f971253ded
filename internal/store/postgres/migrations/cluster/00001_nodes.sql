-- +goose Up

-- The nodes of a cluster that have held slots, and when each last said so.
CREATE TABLE nodes (
    name text PRIMARY KEY,
    peer text NOT NULL,
    in_ring boolean NOT NULL, -- whether it could reach ZooKeeper
    seen timestamptz NOT NULL
);

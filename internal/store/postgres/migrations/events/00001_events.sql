-- +goose Up
CREATE TABLE events (
    id              text COLLATE "C" PRIMARY KEY,
    idempotency_key text COLLATE "C" NOT NULL,
    created_ns      bigint NOT NULL,
    open            boolean NOT NULL,
    event           json NOT NULL,
    report          json -- the final one
);

CREATE UNIQUE INDEX events_by_idempotency_key ON events (idempotency_key) WHERE idempotency_key <> '';
CREATE INDEX events_open ON events (id) WHERE open;

-- +goose Up
CREATE TABLE flags (
    device  bigint PRIMARY KEY,
    count   bigint      NOT NULL,
    last_at timestamptz NOT NULL
);

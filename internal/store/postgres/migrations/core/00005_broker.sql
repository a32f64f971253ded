-- +goose Up
CREATE TABLE mqtt_sessions (
    device bigint PRIMARY KEY,
    state  bytea NOT NULL
);

CREATE TABLE spool (
    id   bigint GENERATED ALWAYS AS IDENTITY,
    unit bigint NOT NULL,
    data bytea  NOT NULL,
    PRIMARY KEY (unit, id)
);

CREATE TABLE spool_sizes (
    unit  bigint PRIMARY KEY,
    bytes bigint NOT NULL
);

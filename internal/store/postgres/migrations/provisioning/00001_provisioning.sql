-- +goose Up

CREATE TABLE allow_list (
    id       text COLLATE "C" PRIMARY KEY,
    document json NOT NULL
);

CREATE TABLE activations (
    code       text COLLATE "C" PRIMARY KEY,
    expires_ns bigint NOT NULL,
    document   json NOT NULL
);
CREATE INDEX activations_by_expiry ON activations (expires_ns);

-- +goose Up
CREATE TABLE clock (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    mark     json NOT NULL
);

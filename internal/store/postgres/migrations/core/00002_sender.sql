-- +goose Up

-- The whole of a fleet.Actor. It is null where sender_kind and sender_name are all that was kept.
ALTER TABLE commands ADD sender json;

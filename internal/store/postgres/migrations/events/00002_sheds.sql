-- +goose Up

-- Events and measurements look up the sheds around a time, and what ended them.
CREATE INDEX commands_by_shed_end ON commands ((coalesce(ends_ns, expires_ns)), seq)
    WHERE name IN ('shed', 'restore', 'cancel') AND sender_kind <> 'event';

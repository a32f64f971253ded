-- The guard looks up the commands that curtail, and undo the lasting settings, by their fleet.Place.

-- +goose Up

ALTER TABLE commands
    DROP live_shed,
    ADD sweep json,
    ADD trait text NOT NULL DEFAULT '', -- command.Record.IndexedTrait
    ADD place_ns bigint;
UPDATE commands
SET trait = CASE name WHEN 'shed' THEN 'curtails' ELSE 'lasting' END, place_ns = greatest(created_ns, starts_ns, ends_ns)
WHERE name IN ('shed', 'set_mode', 'set_target');
CREATE INDEX commands_by_trait ON commands (trait, place_ns, seq) WHERE trait <> '';
CREATE INDEX commands_wide_by_trait ON commands (trait, place_ns, seq) WHERE trait <> '' AND narrow_audience IS NULL;

ALTER TABLE device_commands ADD trait text NOT NULL DEFAULT '', ADD place_ns bigint;
UPDATE device_commands d SET trait = c.trait, place_ns = c.place_ns FROM commands c WHERE c.seq = d.seq AND c.trait <> '';
CREATE INDEX device_commands_by_trait ON device_commands (device, trait, place_ns, seq) WHERE trait <> '';

ALTER TABLE exemptions ADD owed bytea; -- bitmap
UPDATE exemptions SET owed = devices;  -- format 1 gave nothing back
ALTER TABLE imports ADD moved bytea;   -- bitmap

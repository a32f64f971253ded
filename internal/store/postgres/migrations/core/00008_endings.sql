-- How a command ended, what it was sent again as, and the indexes for what the console folds together.

-- +goose Up

ALTER TABLE commands
    ADD ended_ns bigint,
    ADD ended_by json NOT NULL DEFAULT '{}',
    ADD replaced_by text NOT NULL DEFAULT '',
    ADD repeat_of text NOT NULL DEFAULT '',
    ADD repeats json;

-- In format 1 only the replacement knew of the other.
UPDATE commands older
SET ended_ns = newer.created_ns, replaced_by = newer.id,
    ended_by = coalesce(newer.sender, json_build_object('kind', newer.sender_kind, 'name', newer.sender_name))
FROM commands newer WHERE newer.replaces_id = older.id;

CREATE INDEX commands_by_canceled ON commands ((params->>'id'), seq) WHERE name = 'cancel';
CREATE INDEX commands_live_rollouts ON commands (seq) WHERE due_ns IS NOT NULL AND rollout IS NOT NULL;
CREATE INDEX commands_emergencies_by_trait ON commands (trait, place_ns, seq) WHERE trait <> '' AND priority = 'emergency';

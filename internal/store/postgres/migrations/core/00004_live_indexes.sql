-- Every page of the console follows the emergencies in force, and what a restored server keeps back.

-- +goose Up

ALTER TABLE commands ADD COLUMN live_held boolean NOT NULL DEFAULT false;
UPDATE commands SET live_held = true WHERE due_ns IS NOT NULL AND position('+on_hold'::bytea IN ledger) > 0;

CREATE INDEX commands_live_held ON commands (seq) WHERE live_held;
CREATE INDEX commands_live_emergencies ON commands (seq) WHERE live_timed AND priority = 'emergency';

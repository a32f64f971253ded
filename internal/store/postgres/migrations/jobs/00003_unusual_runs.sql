-- So that a search for the runs that went wrong does not read through all that went well.

-- +goose Up
CREATE INDEX runs_unusual ON runs (status, id) WHERE status NOT IN ('queued', 'running', 'succeeded');
CREATE INDEX runs_unusual_by_job ON runs (job, status, id) WHERE status NOT IN ('queued', 'running', 'succeeded');

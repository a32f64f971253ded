-- A job that is freed runs again at the times that a wrong clock used up. What
-- makes a time run once is job_progress, which a step must match.

-- +goose Up
ALTER TABLE runs DROP CONSTRAINT runs_job_scheduled_ns_key;

-- A column named document holds the whole value as json, which unlike jsonb keeps
-- the text as given and takes \u0000. The other columns repeat what is searched by.

-- +goose Up

-- One row, changed under the change lock.
CREATE TABLE job_feed (
    only_row        boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    revision        bigint NOT NULL DEFAULT 0,
    switch_revision bigint NOT NULL DEFAULT 0,
    switch          json NOT NULL DEFAULT '{}'
);
INSERT INTO job_feed DEFAULT VALUES;

CREATE TABLE jobs (
    id         text COLLATE "C" PRIMARY KEY,
    group_name text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    deleted    boolean NOT NULL,
    revision   bigint NOT NULL UNIQUE,
    document   json NOT NULL
);
CREATE UNIQUE INDEX jobs_by_name ON jobs (group_name, name) WHERE NOT deleted;

-- Apart from jobs, since it changes at every run.
CREATE TABLE job_progress (
    job        text COLLATE "C" PRIMARY KEY,
    through_ns bigint
) WITH (fillfactor = 50);

CREATE TABLE job_versions (
    job      text COLLATE "C" NOT NULL,
    version  bigint NOT NULL,
    document json NOT NULL,
    PRIMARY KEY (job, version)
);

CREATE TABLE job_values (
    job   text COLLATE "C" NOT NULL,
    key   text COLLATE "C" NOT NULL,
    value bytea NOT NULL,
    PRIMARY KEY (job, key)
);

CREATE TABLE run_requests (
    id       text COLLATE "C" PRIMARY KEY,
    document json NOT NULL
);

CREATE TABLE runs (
    id           text COLLATE "C" PRIMARY KEY,
    job          text COLLATE "C" NOT NULL,
    status       text NOT NULL,
    scheduled_ns bigint, -- null for a run that was asked for
    finished_ns  bigint, -- null while it is open
    document     json NOT NULL,
    UNIQUE (job, scheduled_ns)
);
CREATE INDEX runs_by_job ON runs (job, id);
CREATE INDEX runs_open ON runs (job, id) WHERE finished_ns IS NULL;
CREATE INDEX runs_finished ON runs (finished_ns) WHERE finished_ns IS NOT NULL;

CREATE TABLE alerts (
    id       text COLLATE "C" PRIMARY KEY,
    job      text COLLATE "C" NOT NULL,
    kind     text NOT NULL,
    last_ns  bigint NOT NULL,
    post_ns  bigint, -- null while there is nothing to post
    document json NOT NULL
);
CREATE INDEX alerts_by_job ON alerts (job, kind, id);
CREATE INDEX alerts_by_age ON alerts (last_ns);
CREATE INDEX alerts_to_post ON alerts (post_ns, id) WHERE post_ns IS NOT NULL;

CREATE TABLE instances (
    namespace  text COLLATE "C" NOT NULL,
    address    text COLLATE "C" NOT NULL,
    expires_ns bigint NOT NULL,
    PRIMARY KEY (namespace, address)
);

-- +goose Up

-- What callers have read, for the guard against untrusted content. The reader is a key, a person or
-- the operator. It is empty for a run that acts for nobody, whose readings are the run's alone.
CREATE TABLE readings (
    id           TEXT PRIMARY KEY,
    org_id       TEXT NOT NULL,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    reader       TEXT NOT NULL,
    run_id       TEXT NOT NULL,
    outside      BOOLEAN NOT NULL,
    size         BIGINT NOT NULL,
    read_at      BIGINT NOT NULL,
    expires_at   BIGINT NOT NULL,
    sealed       BYTEA NOT NULL
);
CREATE INDEX readings_by_reader ON readings (workspace_id, reader, expires_at, size);
CREATE INDEX readings_by_run ON readings (run_id, size);
CREATE INDEX readings_by_expiry ON readings (expires_at);

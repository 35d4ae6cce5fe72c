-- +goose Up

-- A row holds the captures of some calls of one workspace, whose records' times lie from first_at to last_at.
CREATE TABLE captures (
    id           TEXT PRIMARY KEY,
    org_id       TEXT NOT NULL,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    -- The arguments of approved calls are kept for as long as their records, and count toward no space.
    approved     BOOLEAN NOT NULL,
    first_at     BIGINT NOT NULL,
    last_at      BIGINT NOT NULL,
    size         BIGINT NOT NULL,
    sealed       BYTEA NOT NULL
);
CREATE INDEX captures_by_time ON captures (workspace_id, approved, last_at);

-- The sum of the sizes of a workspace's rows, apart from those of approved calls.
CREATE TABLE capture_sizes (
    workspace_id TEXT PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    size         BIGINT NOT NULL
);

-- Who may read a workspace's captures, besides its organization's owners. The right ends with their role there.
CREATE TABLE capture_readers (
    workspace_id TEXT NOT NULL,
    person_id    TEXT NOT NULL,
    PRIMARY KEY (workspace_id, person_id),
    FOREIGN KEY (workspace_id, person_id) REFERENCES seats ON DELETE CASCADE
);

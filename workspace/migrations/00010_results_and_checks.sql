-- +goose Up

-- Results that were over their budget. The caller is an actor, and size counts the bytes of the parts.
CREATE TABLE kept_results (
    id           TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    caller       TEXT NOT NULL,
    for_agent    BIGINT NOT NULL,
    characters   BIGINT NOT NULL,
    size         BIGINT NOT NULL,
    expires_at   BIGINT NOT NULL
);
CREATE INDEX kept_results_by_caller ON kept_results (workspace_id, caller, expires_at);
CREATE INDEX kept_results_by_expiry ON kept_results (expires_at);

-- A result is kept in parts, so that a page of it is read without the rest. The form is 'text'
-- or 'data', and starts_at counts the characters before the part.
CREATE TABLE kept_result_parts (
    id        TEXT PRIMARY KEY,
    org_id    TEXT NOT NULL,
    result_id TEXT NOT NULL REFERENCES kept_results ON DELETE CASCADE,
    form      TEXT NOT NULL,
    starts_at BIGINT NOT NULL,
    sealed    BYTEA NOT NULL
);
CREATE INDEX kept_result_parts_in_order ON kept_result_parts (result_id, form, starts_at);

-- A workspace's outside check. The id is the workspace's.
CREATE TABLE outside_checks (
    id     TEXT PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    org_id TEXT NOT NULL,
    sealed BYTEA NOT NULL
);

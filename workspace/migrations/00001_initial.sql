-- Written in the SQL that SQLite and Postgres share. Times are Unix microseconds.

-- +goose Up
CREATE TABLE organizations (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    plan       TEXT NOT NULL DEFAULT '{}',
    revision   BIGINT NOT NULL DEFAULT 1, -- of the plan
    created_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX organizations_by_name ON organizations (lower(name));

CREATE TABLE settings (
    id     TEXT PRIMARY KEY,
    sealed BYTEA NOT NULL
);

-- Data keys, wrapped by the master key. The owner is an organization or the installation.
CREATE TABLE data_keys (
    owner   TEXT NOT NULL,
    version BIGINT NOT NULL,
    wrapped BYTEA NOT NULL,
    PRIMARY KEY (owner, version)
);

CREATE TABLE workspaces (
    id         TEXT PRIMARY KEY,
    org_id     TEXT NOT NULL REFERENCES organizations ON DELETE CASCADE,
    name       TEXT NOT NULL,
    options    TEXT NOT NULL DEFAULT '{}',
    revision   BIGINT NOT NULL DEFAULT 1, -- of the options
    created_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX workspaces_by_name ON workspaces (org_id, lower(name));

CREATE TABLE people (
    id         TEXT PRIMARY KEY,
    email      TEXT NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    operator   BOOLEAN NOT NULL,
    password   TEXT NOT NULL,
    subject    TEXT UNIQUE,
    lapses_at  BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);

-- What the identity provider last said of a person. Their groups and refresh token are sealed.
CREATE TABLE confirmations (
    id        TEXT PRIMARY KEY REFERENCES people ON DELETE CASCADE,
    heard_at  BIGINT NOT NULL,
    due_at    BIGINT NOT NULL,
    turn      TEXT NOT NULL,
    turn_ends BIGINT NOT NULL,
    sealed    BYTEA NOT NULL
);

CREATE TABLE members (
    org_id    TEXT NOT NULL REFERENCES organizations ON DELETE CASCADE,
    person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    role      TEXT NOT NULL,
    mapped    BOOLEAN NOT NULL,
    PRIMARY KEY (org_id, person_id)
);
CREATE INDEX members_by_person ON members (person_id);

CREATE TABLE seats (
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    person_id    TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    role         TEXT NOT NULL,
    mapped       BOOLEAN NOT NULL,
    PRIMARY KEY (workspace_id, person_id)
);
CREATE INDEX seats_by_person ON seats (person_id);

-- Who was taken out, by hand, of a place that their groups would give back. It outlasts their account.
CREATE TABLE removals (
    subject      TEXT NOT NULL,
    org_id       TEXT NOT NULL REFERENCES organizations ON DELETE CASCADE,
    workspace_id TEXT NOT NULL, -- '' for the whole organization
    PRIMARY KEY (subject, org_id, workspace_id)
);

-- Sign-ins, administration tokens and one-time links.
CREATE TABLE passes (
    id         TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    hash       BYTEA NOT NULL UNIQUE,
    person_id  TEXT REFERENCES people ON DELETE CASCADE,
    org_id     TEXT REFERENCES organizations ON DELETE CASCADE,
    name       TEXT NOT NULL,
    offer      TEXT NOT NULL,
    hint       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX passes_by_person ON passes (person_id);

-- The current version of each flow, and what triggers it: a tool's name, a path or a time.
CREATE TABLE flows (
    id           TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name         TEXT NOT NULL,
    version      BIGINT NOT NULL,
    tool         TEXT NOT NULL,
    path         TEXT NOT NULL,
    next_at      BIGINT NOT NULL
);
CREATE UNIQUE INDEX flows_by_name ON flows (workspace_id, lower(name));
CREATE INDEX flows_by_time ON flows (next_at);

CREATE TABLE flow_versions (
    id      TEXT PRIMARY KEY,
    org_id  TEXT NOT NULL,
    flow_id TEXT NOT NULL REFERENCES flows ON DELETE CASCADE,
    version BIGINT NOT NULL,
    sealed  BYTEA NOT NULL
);
CREATE UNIQUE INDEX flow_versions_by_flow ON flow_versions (flow_id, version);

CREATE TABLE variables (
    id           TEXT PRIMARY KEY,
    org_id       TEXT NOT NULL,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name         TEXT NOT NULL,
    updated_at   BIGINT NOT NULL,
    sealed       BYTEA NOT NULL
);
CREATE INDEX variables_by_workspace ON variables (workspace_id);

-- Runs name their flow, since they outlive it.
CREATE TABLE runs (
    id           TEXT PRIMARY KEY,
    org_id       TEXT NOT NULL,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    flow         TEXT NOT NULL,
    state        TEXT NOT NULL,
    replica      TEXT NOT NULL, -- that runs it
    created_at   BIGINT NOT NULL,
    sealed       BYTEA NOT NULL
);
CREATE INDEX runs_by_flow ON runs (workspace_id, lower(flow), created_at);
CREATE INDEX runs_by_time ON runs (created_at);
CREATE INDEX runs_by_state ON runs (state, workspace_id);

CREATE TABLE servers (
    id         TEXT PRIMARY KEY,
    org_id     TEXT NOT NULL REFERENCES organizations ON DELETE CASCADE,
    flow_id    TEXT REFERENCES flows ON DELETE CASCADE, -- for one that a flow owns
    name       TEXT NOT NULL,
    revision   BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX servers_by_name ON servers (org_id, lower(name));
CREATE INDEX servers_by_flow ON servers (flow_id);

-- Everything sealed about a server, so that one loop rotates all of it.
CREATE TABLE server_values (
    server_id TEXT NOT NULL REFERENCES servers ON DELETE CASCADE,
    name      TEXT NOT NULL,
    sealed    BYTEA NOT NULL,
    PRIMARY KEY (server_id, name)
);

CREATE TABLE grants (
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    server_id    TEXT NOT NULL REFERENCES servers ON DELETE CASCADE,
    filter       TEXT NOT NULL,
    selection    TEXT NOT NULL DEFAULT '{}',
    rules        TEXT NOT NULL DEFAULT '[]',
    pinned       BOOLEAN NOT NULL DEFAULT FALSE,
    revision     BIGINT NOT NULL DEFAULT 1,
    PRIMARY KEY (workspace_id, server_id)
);
CREATE INDEX grants_by_server ON grants (server_id);

CREATE TABLE tool_changes (
    id        TEXT PRIMARY KEY,
    org_id    TEXT NOT NULL,
    server_id TEXT NOT NULL REFERENCES servers ON DELETE CASCADE,
    at        BIGINT NOT NULL,
    sealed    BYTEA NOT NULL
);
CREATE INDEX tool_changes_by_server ON tool_changes (server_id, at);

CREATE TABLE approvals (
    id           TEXT PRIMARY KEY,
    org_id       TEXT NOT NULL,
    workspace_id TEXT NOT NULL,
    server_id    TEXT NOT NULL,
    rule_digest  TEXT NOT NULL,
    actor        TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    expires_at   BIGINT NOT NULL,
    sealed       BYTEA NOT NULL,
    FOREIGN KEY (workspace_id, server_id) REFERENCES grants ON DELETE CASCADE
);
CREATE INDEX approvals_by_caller ON approvals (workspace_id, actor);
CREATE INDEX approvals_by_org ON approvals (org_id);

CREATE TABLE keys (
    id           TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name         TEXT NOT NULL,
    person_id    TEXT REFERENCES people ON DELETE CASCADE,
    created_by   TEXT NOT NULL,
    rate         TEXT NOT NULL DEFAULT '',
    hash         BYTEA NOT NULL UNIQUE,
    hint         TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    expires_at   BIGINT NOT NULL
);
CREATE INDEX keys_by_workspace ON keys (workspace_id);
CREATE INDEX keys_by_person ON keys (person_id);

-- MCP clients that sign in through OAuth: registered ones, and copies of metadata documents.
CREATE TABLE oauth_clients (
    id            TEXT PRIMARY KEY,
    name          TEXT NOT NULL,
    redirect_uris TEXT NOT NULL,
    secret_hash   BYTEA,
    used          BOOLEAN NOT NULL,
    fresh_until   BIGINT NOT NULL,
    expires_at    BIGINT NOT NULL
);
CREATE INDEX oauth_clients_by_expiry ON oauth_clients (used, expires_at);

-- What makes a key a person's consent to a client. The last two are set when the code is redeemed.
CREATE TABLE consents (
    key_id       TEXT PRIMARY KEY REFERENCES keys ON DELETE CASCADE,
    client_id    TEXT NOT NULL REFERENCES oauth_clients ON DELETE CASCADE,
    redirect_uri TEXT NOT NULL,
    challenge    TEXT NOT NULL,
    code_hash    BYTEA NOT NULL UNIQUE,
    family_hash  BYTEA UNIQUE,
    refresh_hash BYTEA
);
CREATE INDEX consents_by_client ON consents (client_id);

-- Access tokens and, with the salt that leads to their successors, refresh tokens in their grace.
CREATE TABLE oauth_tokens (
    hash       BYTEA PRIMARY KEY,
    key_id     TEXT NOT NULL REFERENCES consents ON DELETE CASCADE,
    salt       TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX oauth_tokens_by_key ON oauth_tokens (key_id);
CREATE INDEX oauth_tokens_by_expiry ON oauth_tokens (expires_at);

-- Plugins' binaries, installed or about to be. The manifest is the protocol's own message.
CREATE TABLE binaries (
    sha256    TEXT PRIMARY KEY,
    manifest  BYTEA NOT NULL,
    staged_at BIGINT NOT NULL
);

CREATE TABLE binary_parts (
    sha256 TEXT NOT NULL REFERENCES binaries ON DELETE CASCADE,
    part   BIGINT NOT NULL,
    data   BYTEA NOT NULL,
    PRIMARY KEY (sha256, part)
);

CREATE TABLE plugins (
    type         TEXT PRIMARY KEY,
    sha256       TEXT NOT NULL REFERENCES binaries,
    installed_at BIGINT NOT NULL
);

-- The operator's rules for outbound connections: allowed addresses and private CAs.
CREATE TABLE network_rules (
    kind  TEXT NOT NULL,
    name  TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (kind, name)
);

-- A row is the calls of one journal file that differ only in time and size, so
-- that a busy gateway writes few rows. It holds names, not references, since
-- records outlive what they mention.
CREATE TABLE audit (
    org       TEXT NOT NULL,
    workspace TEXT NOT NULL,
    actor     TEXT NOT NULL,
    person    TEXT NOT NULL,
    via       TEXT NOT NULL,
    method    TEXT NOT NULL,
    server    TEXT NOT NULL,
    name      TEXT NOT NULL,
    outcome   TEXT NOT NULL,
    reason    TEXT NOT NULL,
    first_at  BIGINT NOT NULL,
    last_at   BIGINT NOT NULL,
    calls     BIGINT NOT NULL,
    -- Four unsigned varints a call: time since the one before (or first_at), duration, bytes in, bytes out.
    details   BYTEA NOT NULL
);
CREATE INDEX audit_by_time ON audit (last_at);
CREATE INDEX audit_by_org ON audit (org, last_at);
CREATE INDEX audit_by_person ON audit (org, person, last_at);
CREATE INDEX audit_by_actor ON audit (org, actor, last_at);
CREATE INDEX audit_by_server ON audit (org, lower(server), last_at);
CREATE INDEX audit_by_workspace ON audit (org, lower(workspace), last_at);
-- Its last columns let a search within a filter pass over rows without reading them.
CREATE INDEX audit_by_name ON audit (org, name, last_at, outcome, person, workspace);
CREATE INDEX audit_failures ON audit (org, outcome, last_at) WHERE outcome <> 'ok';
CREATE INDEX audit_changes ON audit (org, method, last_at) WHERE method = 'change';

-- Each name, server, workspace and person in the audit log, once: a search reads these instead of the log.
CREATE TABLE audit_terms (
    org     TEXT NOT NULL,
    field   INTEGER NOT NULL,
    term    TEXT NOT NULL,
    folded  TEXT NOT NULL,
    last_at BIGINT NOT NULL,
    PRIMARY KEY (org, field, term)
);

-- The calls of each hour, for a workspace (in lower case) and, with none, for its organization.
CREATE TABLE activity (
    org       TEXT NOT NULL,
    workspace TEXT NOT NULL,
    hour      BIGINT NOT NULL,
    calls     BIGINT NOT NULL,
    errors    BIGINT NOT NULL,
    refused   BIGINT NOT NULL,
    micros    BIGINT NOT NULL,
    b0 BIGINT NOT NULL, b1 BIGINT NOT NULL, b2 BIGINT NOT NULL, b3 BIGINT NOT NULL, b4 BIGINT NOT NULL, b5 BIGINT NOT NULL,
    b6 BIGINT NOT NULL, b7 BIGINT NOT NULL, b8 BIGINT NOT NULL, b9 BIGINT NOT NULL, b10 BIGINT NOT NULL,
    PRIMARY KEY (org, workspace, hour)
);

-- Journal files already loaded, so that a replay adds nothing twice.
CREATE TABLE audit_batches (
    name TEXT PRIMARY KEY,
    at   BIGINT NOT NULL
);

-- How replicas keep in step. These stay empty on SQLite, and are in no backup.
CREATE TABLE replicas (
    id          TEXT PRIMARY KEY,
    url         TEXT NOT NULL,
    seen        BIGINT NOT NULL,
    reported_at BIGINT NOT NULL
);

CREATE TABLE changes (
    seq    BIGINT PRIMARY KEY,
    origin TEXT NOT NULL,
    at     BIGINT NOT NULL,
    body   TEXT NOT NULL
);

CREATE TABLE counters (
    name    TEXT PRIMARY KEY,
    ends_at BIGINT NOT NULL,
    value   BIGINT NOT NULL
);

-- +goose Up

-- What an administration token is limited to. With '' it has all of its person's rights.
ALTER TABLE passes ADD COLUMN scope TEXT NOT NULL DEFAULT '';

-- The collectors that audit records are delivered to. Where and how is sealed.
CREATE TABLE audit_destinations (
    id            TEXT PRIMARY KEY,
    org_id        TEXT REFERENCES organizations ON DELETE CASCADE, -- NULL for the installation's
    name          TEXT NOT NULL,
    revision      BIGINT NOT NULL,
    backfill      BOOLEAN NOT NULL,
    created_at    BIGINT NOT NULL,
    sealed        BYTEA NOT NULL,
    -- The cursor after the last record that the collector took, and where the log ended when it last had them all.
    place         TEXT NOT NULL,
    caught_up_to  BIGINT NOT NULL DEFAULT 0,
    -- How far it had caught up when it last got checkpoints, and when that was.
    checkpoint_to BIGINT NOT NULL DEFAULT 0,
    checkpoint_at BIGINT NOT NULL DEFAULT 0,
    -- The replica that is delivering now, if any.
    holder        TEXT NOT NULL DEFAULT '',
    delivered_at  BIGINT NOT NULL DEFAULT 0,
    problem       TEXT NOT NULL DEFAULT '',
    failing_since BIGINT NOT NULL DEFAULT 0,
    retry_at      BIGINT NOT NULL DEFAULT 0,
    missed        BIGINT NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX audit_destinations_by_name ON audit_destinations (coalesce(org_id, ''), lower(name));

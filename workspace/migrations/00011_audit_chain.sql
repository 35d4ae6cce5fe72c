-- +goose Up

-- The journal that a row came from, which is part of its records' ids. It is 0 in rows from before the chain.
ALTER TABLE audit ADD COLUMN journal BIGINT NOT NULL DEFAULT 0;

-- A link vouches for the rows of one organization and one journal whose last_at lies from first_at to last_at.
-- Positions count the links of all organizations, in the order in which they were committed.
CREATE TABLE audit_links (
    position       BIGINT PRIMARY KEY,
    org            TEXT NOT NULL,
    journal        BIGINT NOT NULL,
    first_at       BIGINT NOT NULL,
    last_at        BIGINT NOT NULL,
    stored_at      BIGINT NOT NULL,
    records        BIGINT NOT NULL,
    records_before BIGINT NOT NULL,
    digest         BYTEA NOT NULL,
    -- The seal of the organization's link before this one.
    previous       BYTEA NOT NULL,
    seal           BYTEA NOT NULL
);
CREATE INDEX audit_links_in_order ON audit_links (org, position);
CREATE INDEX audit_links_by_time ON audit_links (org, last_at);

-- Where each organization's chain ends, and how far retention has removed its start. The row of org '*' counts all links.
CREATE TABLE audit_heads (
    org              TEXT PRIMARY KEY,
    since            BIGINT NOT NULL,
    links            BIGINT NOT NULL,
    end_position     BIGINT NOT NULL,
    end_records      BIGINT NOT NULL,
    end_stored_at    BIGINT NOT NULL,
    end_seal         BYTEA NOT NULL,
    pruned_position  BIGINT NOT NULL,
    pruned_records   BIGINT NOT NULL,
    pruned_stored_at BIGINT NOT NULL,
    pruned_seal      BYTEA NOT NULL,
    pruned_through   BIGINT NOT NULL,
    pruned_at        BIGINT NOT NULL,
    broken_at        BIGINT NOT NULL,
    seal             BYTEA NOT NULL
);

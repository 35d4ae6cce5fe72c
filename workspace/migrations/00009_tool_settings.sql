-- What an owner has changed about a grant's tools, as a JSON object by the server's own name for each.

-- +goose Up
ALTER TABLE grants ADD COLUMN tool_settings TEXT NOT NULL DEFAULT '{}';

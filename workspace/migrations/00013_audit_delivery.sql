-- +goose Up

-- What an administration token is limited to. With '' it has all of its person's rights.
ALTER TABLE passes ADD COLUMN scope TEXT NOT NULL DEFAULT '';

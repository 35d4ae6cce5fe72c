package workspace

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/crypto"
)

// KeyPrefix starts every key.
const KeyPrefix = "pbk"

// Key is the record of a bearer token for one workspace. The token itself is not kept.
type Key struct {
	ID, Name               string
	WorkspaceID, Workspace string
	// PersonID is who it acts for, and ends with. It is "" for a shared key.
	PersonID string
	// CreatedBy is an actor.
	CreatedBy string
	Rate      Rate
	Hint      string // the token's last characters
	CreatedAt time.Time
	ExpiresAt time.Time // zero for never

	// Filled in on reading, from its person.
	Email    string
	LapsesAt time.Time
}

// IsKey reports whether an actor is one.
func IsKey(actor string) bool { return strings.HasPrefix(actor, "key_") }

// GoodUntil is when the key stops working as things stand, or zero for never.
func (k Key) GoodUntil() time.Time {
	if k.ExpiresAt.IsZero() || !k.LapsesAt.IsZero() && k.LapsesAt.Before(k.ExpiresAt) {
		return k.LapsesAt
	}
	return k.ExpiresAt
}

func keys(t tx, where string, args ...any) ([]Key, error) {
	columns := func(k *Key) []any {
		return []any{&k.ID, &k.Name, &k.WorkspaceID, &k.Workspace, &k.PersonID, &k.CreatedBy, &k.Rate, &k.Hint, stamp{&k.CreatedAt}, stamp{&k.ExpiresAt}, &k.Email, stamp{&k.LapsesAt}}
	}
	return all(t, columns, `SELECT k.id, k.name, w.id, w.name, coalesce(p.id, ''), k.created_by, k.rate, k.hint, k.created_at, k.expires_at, coalesce(p.email, ''), p.lapses_at
		FROM keys k JOIN workspaces w ON w.id = k.workspace_id LEFT JOIN people p ON p.id = k.person_id WHERE `+where+` ORDER BY k.created_at`, args...)
}

// Keys lists an organization's keys.
func (s *Store) Keys(ctx context.Context, org Organization) ([]Key, error) {
	return keys(s.read(ctx), `w.org_id = $1`, org.ID)
}

// WorkspaceKeys lists a workspace's keys.
func (s *Store) WorkspaceKeys(ctx context.Context, w Workspace) ([]Key, error) {
	return keys(s.read(ctx), `k.workspace_id = $1`, w.ID)
}

var errNoKey = Refuse(ErrNotFound, "the key is unknown or was revoked")

// KeyByHash finds the key of a token.
func (s *Store) KeyByHash(ctx context.Context, hash crypto.Hash) (Key, error) {
	found, err := keys(s.read(ctx), `k.hash = $1`, hash[:])
	return first(found, err, errNoKey)
}

// KeyByID finds one by id.
func (s *Store) KeyByID(ctx context.Context, id string) (Key, error) {
	found, err := keys(s.read(ctx), `k.id = $1`, id)
	return first(found, err, errNoKey)
}

// FindKey finds the organization's key with that id or token.
func (s *Store) FindKey(ctx context.Context, org Organization, idOrToken string) (Key, error) {
	found, err := keys(s.read(ctx), `w.org_id = $1 AND (k.id = $2 OR k.hash = $3)`, org.ID, idOrToken, hashed(idOrToken))
	return first(found, err, NoSuchKey(org))
}

// NoSuchKey does not repeat what was asked for, which may be a token.
func NoSuchKey(org Organization) error {
	return Refuse(ErrNotFound, "org %q has no such key; `patchbay key list` shows their ids", org.Name)
}

// CreateKey stores a key with the name, person, creator, rate and expiry that are set, and returns its token this once.
func (s *Store) CreateKey(ctx context.Context, w Workspace, key Key) (_ Key, token string, err error) {
	token = crypto.NewToken(KeyPrefix)
	key.Hint = token[len(token)-4:]
	err = s.change(ctx, func(t tx, change *Change) (err error) {
		key, err = insertKey(t, w, key, crypto.HashToken(token), change)
		return err
	})
	return key, token, err
}

func insertKey(t tx, w Workspace, key Key, hash crypto.Hash, change *Change) (Key, error) {
	if err := CheckLabel("a key's name", key.Name); err != nil {
		return key, err
	}
	if err := (People{t, change}).makeRoomForKey(w, key.CreatedBy); err != nil {
		return key, err
	}
	id := crypto.NewID("key")
	err := t.exec(`INSERT INTO keys (id, workspace_id, name, person_id, created_by, hash, hint, created_at, expires_at, rate)
		VALUES ($1, $2, $3, nullif($4, ''), $5, $6, $7, $8, $9, $10)`,
		id, w.ID, key.Name, key.PersonID, key.CreatedBy, hash[:], key.Hint, micros(now()), micros(key.ExpiresAt), string(key.Rate))
	if err == nil && key.PersonID != "" { // who may have left the workspace this instant
		err = People{t, change}.revokeStranded(key.PersonID)
	}
	if err != nil {
		return key, err
	}
	found, err := keys(t, `k.id = $1`, id)
	return first(found, err, Refuse(ErrInvalid, "that person is not in workspace %q", w.Name))
}

// makeRoomForKey holds a person to maxHeld keys in a workspace. At that many, their expired ones make way.
func (t People) makeRoomForKey(w Workspace, creator string) error {
	const theirs = `k.workspace_id = $1 AND k.created_by = $2`
	if !IsPerson(creator) {
		return nil
	}
	ends, err := all(t.tx, single[int64], `SELECT k.expires_at FROM keys k WHERE `+theirs, w.ID, creator)
	at := micros(now())
	switch {
	case err != nil || len(ends) < maxHeld:
		return err
	case !slices.ContainsFunc(ends, func(end int64) bool { return end != 0 && end <= at }):
		return Refuse(ErrInvalid, "a person can have made at most %d of a workspace's keys; `patchbay key revoke` makes room", maxHeld)
	}
	return t.revokeKeys(theirs+` AND k.expires_at BETWEEN 1 AND $3`, w.ID, creator, at)
}

// RevokeKey deletes a key.
func (s *Store) RevokeKey(ctx context.Context, key Key) error {
	return s.change(ctx, func(t tx, change *Change) error { return revokeKey(t, key, change) })
}

func revokeKey(t tx, key Key, change *Change) error {
	change.Keys = append(change.Keys, key.ID)
	return t.must(errNoKey, `DELETE FROM keys WHERE id = $1`, key.ID)
}

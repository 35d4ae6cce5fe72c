package workspace

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/crypto"
)

// The prefixes of OAuth's tokens.
const (
	AccessPrefix  = "pbo"
	refreshPrefix = "pbf"
	codePrefix    = "pbc"
)

const (
	// AccessLife is how long an access token is good.
	AccessLife = time.Hour
	codeLife   = 5 * time.Minute
	// consentLife is how long a consent outlasts its last refresh.
	consentLife = 30 * 24 * time.Hour
	// refreshGrace is how long a spent refresh token still works, for a client whose requests cross.
	refreshGrace = 30 * time.Second
)

// Consent is a key that a person gave to an OAuth client. Its tokens stand for the key, and end with it.
type Consent struct {
	Key
	ClientID string
	// RedirectURI and Challenge are what its code was asked for with.
	RedirectURI, Challenge string
}

// Tokens are what a client gets for a code or a refresh token. Only their hashes are kept.
type Tokens struct{ Access, Refresh string }

var (
	// ErrNoConsent does not say which it is.
	ErrNoConsent = Refuse(ErrNotFound, "the code or token is unknown, expired or revoked")
	// ErrReplayed means that two parties may hold a consent's tokens.
	ErrReplayed = Refuse(ErrConflict, "the code or refresh token was used already")
)

// CreateConsent makes a key in a client's name, and returns the code that the client redeems for tokens.
func (s *Store) CreateConsent(ctx context.Context, w Workspace, c Consent) (_ Key, code string, err error) {
	code = crypto.NewToken(codePrefix)
	c.CreatedBy, c.ExpiresAt = c.PersonID, now().Add(codeLife)
	err = s.change(ctx, func(t tx, change *Change) error {
		err := People{t, change}.revokeKeys(`k.expires_at <= $1 AND k.id IN (SELECT key_id FROM consents)`, micros(now()))
		if err = cmp.Or(err, keepClient(t, c.ClientID)); err != nil {
			return err
		}
		if c.Key, err = insertKey(t, w, c.Key, crypto.HashToken(rand.Text()), change); err != nil { // nobody holds the key itself
			return err
		}
		return t.exec(`INSERT INTO consents (key_id, client_id, redirect_uri, challenge, code_hash) VALUES ($1, $2, $3, $4, $5)`,
			c.ID, c.ClientID, c.RedirectURI, c.Challenge, hashed(code))
	})
	return c.Key, code, err
}

// family is the part that all of a consent's refresh tokens share. By it a
// spent one is recognized however old it is, with no row for each.
func family(refreshToken string) string {
	shared, _, _ := strings.Cut(refreshToken, ".")
	return shared
}

// ConsentByCode finds that of a code, spent or not.
func (s *Store) ConsentByCode(ctx context.Context, code string) (Consent, error) {
	return s.consent(ctx, `code_hash`, code)
}

// ConsentByRefreshToken finds that of a refresh token, spent or not.
func (s *Store) ConsentByRefreshToken(ctx context.Context, token string) (Consent, error) {
	return s.consent(ctx, `family_hash`, family(token))
}

func (s *Store) consent(ctx context.Context, column, secret string) (Consent, error) {
	columns := func(c *Consent) []any { return []any{&c.ID, &c.ClientID, &c.RedirectURI, &c.Challenge} }
	found, err := all(s.read(ctx), columns, `SELECT key_id, client_id, redirect_uri, challenge FROM consents WHERE `+column+` = $1`, hashed(secret))
	c, err := first(found, err, ErrNoConsent)
	if err == nil {
		c.Key, err = s.KeyByID(ctx, c.ID)
	}
	return c, err
}

// RedeemCode returns a consent's first tokens, or ErrReplayed.
func (s *Store) RedeemCode(ctx context.Context, c Consent) (Tokens, error) {
	return s.issue(ctx, c, func(t tx) (string, error) {
		token := crypto.NewToken(refreshPrefix) + "." + rand.Text()
		return token, t.must(ErrReplayed, `UPDATE consents SET family_hash = $2, refresh_hash = $3 WHERE key_id = $1 AND family_hash IS NULL`,
			c.ID, hashed(family(token)), hashed(token))
	})
}

// Refresh spends a refresh token, or returns ErrReplayed. Within the grace a
// spent one yields the current one, so a consent never has two that are good.
func (s *Store) Refresh(ctx context.Context, c Consent, token string) (Tokens, error) {
	return s.issue(ctx, c, func(t tx) (string, error) {
		found, err := all(t, single[[]byte], `SELECT refresh_hash FROM consents WHERE key_id = $1`, c.ID)
		current, err := first(found, err, ErrNoConsent)
		if err == nil && bytes.Equal(current, hashed(token)) {
			salt := rand.Text()
			next := successor(token, salt)
			return next, errors.Join(insertToken(t, c, token, salt, refreshGrace), t.exec(`UPDATE consents SET refresh_hash = $2 WHERE key_id = $1`, c.ID, hashed(next)))
		}
		for err == nil && !bytes.Equal(current, hashed(token)) {
			salts, failed := all(t, single[string], `SELECT salt FROM oauth_tokens WHERE hash = $1`, hashed(token))
			var salt string
			salt, err = first(salts, failed, ErrReplayed)
			token = successor(token, salt)
		}
		return token, err
	})
}

// successor takes both a token, which only the client has, and a salt, which only the store has.
func successor(token, salt string) string {
	return family(token) + "." + hex.EncodeToString(hashed(salt + token)[:16])
}

// issue extends a consent, and pairs a new access token with the refresh token that rotate returns.
func (s *Store) issue(ctx context.Context, c Consent, rotate func(tx) (string, error)) (tokens Tokens, err error) {
	err = s.change(ctx, func(t tx, change *Change) error {
		change.Keys = append(change.Keys, c.ID)
		// This comes first because it locks the row, which puts a consent's requests in order.
		err := t.must(ErrNoConsent, `UPDATE keys SET expires_at = $2 WHERE id = $1 AND expires_at > $3`, c.ID, micros(now().Add(consentLife)), micros(now()))
		if err = cmp.Or(err, t.exec(`DELETE FROM oauth_tokens WHERE expires_at <= $1`, micros(now()))); err != nil {
			return err
		}
		if tokens.Refresh, err = rotate(t); err != nil {
			return err
		}
		tokens.Access = crypto.NewToken(AccessPrefix)
		return errors.Join(insertToken(t, c, tokens.Access, "", AccessLife), keepClient(t, c.ClientID))
	})
	return tokens, err
}

func insertToken(t tx, c Consent, token, salt string, life time.Duration) error {
	return t.exec(`INSERT INTO oauth_tokens (hash, key_id, salt, expires_at) VALUES ($1, $2, $3, $4)`, hashed(token), c.ID, salt, micros(now().Add(life)))
}

// AccessToken is the record of one.
type AccessToken struct {
	KeyID, WorkspaceID, ClientID string
	ExpiresAt                    time.Time
}

// AccessToken finds one that has not expired.
func (s *Store) AccessToken(ctx context.Context, token string) (AccessToken, error) {
	columns := func(a *AccessToken) []any { return []any{&a.KeyID, &a.WorkspaceID, &a.ClientID, stamp{&a.ExpiresAt}} }
	found, err := all(s.read(ctx), columns, `SELECT k.id, k.workspace_id, c.client_id, t.expires_at
		FROM oauth_tokens t JOIN consents c ON c.key_id = t.key_id JOIN keys k ON k.id = t.key_id
		WHERE t.hash = $1 AND t.salt = '' AND t.expires_at > $2`, hashed(token), micros(now()))
	return first(found, err, ErrNoConsent)
}

// RevokeAccessToken deletes one, and leaves its consent.
func (s *Store) RevokeAccessToken(ctx context.Context, token string) error {
	return s.change(ctx, func(t tx, change *Change) error {
		change.Tokens = true
		return t.exec(`DELETE FROM oauth_tokens WHERE hash = $1`, hashed(token))
	})
}

// hashed returns a token's hash as a column takes it.
func hashed(token string) []byte {
	hash := crypto.HashToken(token)
	return hash[:]
}

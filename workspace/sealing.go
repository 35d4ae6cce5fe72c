package workspace

import (
	"context"
	"errors"
	"fmt"

	"github.com/patchbay-mcp/patchbay/crypto"
)

// installation owns the data key for what belongs to no organization. Since it
// always exists, it also shows whether a master key is the right one.
const installation = "installation"

type dataKey struct {
	owner   string
	version uint32
	wrapped []byte
}

func (k dataKey) record() string { return fmt.Sprintf("data-key/%s/%d", k.owner, k.version) }

func (k dataKey) fits(master crypto.Key) bool {
	_, err := masterRing(master).Open(k.record(), k.wrapped)
	return err == nil
}

func dataKeys(t tx, where string, args ...any) ([]dataKey, error) {
	return all(t, func(k *dataKey) []any { return []any{&k.owner, &k.version, &k.wrapped} },
		`SELECT owner, version, wrapped FROM data_keys `+where, args...)
}

func masterRing(key crypto.Key) *crypto.Keyring {
	return crypto.NewKeyring(map[uint32]crypto.Key{1: key})
}

// unlock finds the master key, and fills a fresh database.
func (s *Store) unlock(ctx context.Context) error {
	stored, err := dataKeys(s.read(ctx), `WHERE owner = $1`, installation)
	if err != nil {
		return err
	}
	var fits func(crypto.Key) bool
	if len(stored) > 0 {
		fits = stored[0].fits
	}
	key, err := s.source.Load(fits)
	if err != nil {
		return err
	}
	s.master = masterRing(key)
	if s.fresh = len(stored) == 0; s.fresh {
		err = s.write(ctx, func(t tx) error {
			if _, err := s.addDataKey(t, installation, 1); err != nil {
				return err
			}
			_, err := s.insertOrganization(t, Default)
			return err
		})
		if err != nil {
			return err
		}
	}
	s.installation, err = s.keyring(s.read(ctx), installation)
	return err
}

// Tokens seals what clients hold and hand back, such as session ids.
func (s *Store) Tokens() *crypto.Keyring { return s.installation }

func (s *Store) addDataKey(t tx, owner string, version uint32) (*crypto.Keyring, error) {
	key := crypto.NewKey()
	wrapped := s.master.Seal(dataKey{owner: owner, version: version}.record(), key[:])
	return crypto.NewKeyring(map[uint32]crypto.Key{version: key}),
		t.exec(`INSERT INTO data_keys (owner, version, wrapped) VALUES ($1, $2, $3)`, owner, version, wrapped)
}

func (s *Store) keyring(t tx, owner string) (*crypto.Keyring, error) {
	cached, ok := s.keyrings.Load(owner)
	if ok && s.cluster == nil {
		return cached.(*crypto.Keyring), nil
	}
	// Another replica may have rotated it, and what an old key sealed now would be lost.
	stored, err := dataKeys(t, `WHERE owner = $1 ORDER BY version DESC`, owner)
	if newest, err := first(stored, err, notFound("org", owner)); err != nil {
		return nil, err
	} else if ok && cached.(*crypto.Keyring).Version() == newest.version {
		return cached.(*crypto.Keyring), nil
	}
	keys := map[uint32]crypto.Key{}
	for _, k := range stored {
		plain, err := s.master.Open(k.record(), k.wrapped)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", k.record(), err)
		}
		keys[k.version] = crypto.Key(plain)
	}
	ring := crypto.NewKeyring(keys)
	s.keyrings.Store(owner, ring)
	return ring, nil
}

// RotateDataKeys gives every organization a new data key, seals all its values
// again and deletes the old key, in one transaction. It returns their number.
func (s *Store) RotateDataKeys(ctx context.Context) (resealed int, err error) {
	s.sealing.Lock()
	defer s.sealing.Unlock()
	defer s.keyrings.Clear()
	err = s.transact(ctx, alone, func(t tx) error {
		orgs, err := all(t, single[string], `SELECT id FROM organizations`)
		for i := 0; err == nil && i < len(orgs); i++ {
			var n int
			n, err = s.reseal(t, orgs[i])
			resealed += n
		}
		return err
	})
	return resealed, err
}

func (s *Store) reseal(t tx, org string) (int, error) {
	old, err := s.keyring(t, org)
	if err != nil {
		return 0, err
	}
	next, err := s.addDataKey(t, org, old.Version()+1)
	if err != nil {
		return 0, err
	}
	values, err := serverValues(t, `s.org_id = $1`, org)
	if err != nil {
		return 0, err
	}
	for _, v := range values {
		plain, err := old.Open(v.record(), v.sealed)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", v.record(), err)
		}
		if err := v.put(t, next, plain); err != nil {
			return 0, err
		}
	}
	resealed := len(values)
	for _, table := range sealedTables {
		n, err := table.reseal(t, org, old, next)
		if resealed += n; err != nil {
			return 0, err
		}
	}
	return resealed, t.exec(`DELETE FROM data_keys WHERE owner = $1 AND version < $2`, org, next.Version())
}

// RotateMasterKey wraps every data key under next, or under a generated key
// if next is nil, which only an installation with a key file can keep.
func (s *Store) RotateMasterKey(ctx context.Context, next *crypto.Key) error {
	if next == nil {
		if s.source.Given != "" {
			return Refuse(ErrInvalid, "the master key comes from %s, so Patchbay cannot store a new one; make one and pass it with --new-key-file", crypto.MasterVariable)
		}
		next = new(crypto.NewKey())
	}
	s.sealing.Lock()
	defer s.sealing.Unlock()
	ring := masterRing(*next)
	return s.source.Rotate(*next, func() error {
		err := s.transact(ctx, alone, func(t tx) error { return s.rewrap(t, ring) })
		if err == nil {
			s.master = ring
		}
		return err
	})
}

func (s *Store) rewrap(t tx, next *crypto.Keyring) error {
	others, err := s.others(t)
	if err == nil && len(others) > 0 {
		return Refuse(ErrConflict, "other replicas are running with the present master key; stop them, rotate it, and start them with the new one (one that was killed counts for %v)", lostAfter)
	}
	stored, failed := dataKeys(t, "")
	if err = errors.Join(err, failed); err != nil {
		return err
	}
	for _, k := range stored {
		plain, err := s.master.Open(k.record(), k.wrapped)
		if err == nil {
			err = t.exec(`UPDATE data_keys SET wrapped = $1 WHERE owner = $2 AND version = $3`, next.Seal(k.record(), plain), k.owner, k.version)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", k.record(), err)
		}
	}
	return nil
}

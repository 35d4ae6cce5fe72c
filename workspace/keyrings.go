package workspace

import (
	"context"
	"fmt"
	"sync"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// installation owns the data key for what belongs to no organization. Since it
// always exists, it also shows whether a master key is the right one.
const installation = "installation"

// dataKey is one version of an owner's key, wrapped by the master key.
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

func dataKeys(t db.Tx, where string, args ...any) ([]dataKey, error) {
	return db.All(t, func(k *dataKey) []any { return []any{&k.owner, &k.version, &k.wrapped} },
		`SELECT owner, version, wrapped FROM data_keys `+where, args...)
}

func masterRing(key crypto.Key) *crypto.Keyring {
	return crypto.NewKeyring(map[uint32]crypto.Key{1: key})
}

// keyrings holds the data keys that have been unwrapped.
type keyrings struct {
	// rotation is held exclusively while keys are replaced, and shared by all that seals or opens.
	rotation     sync.RWMutex
	master       *crypto.Keyring
	installation *crypto.Keyring
	chain        auditChain
	// byOwner maps an organization's id to its *crypto.Keyring.
	byOwner sync.Map
	// shared says that another replica may rotate a key.
	shared bool
}

// unlockKeyrings finds the master key. It fills a database that has no installation yet, and reports whether it did.
func unlockKeyrings(ctx context.Context, opened *db.DB, source crypto.MasterSource) (_ *keyrings, fresh bool, _ error) {
	stored, err := dataKeys(opened.Read(ctx), `WHERE owner = $1`, installation)
	if err != nil {
		return nil, false, err
	}
	fresh = len(stored) == 0
	var fits func(crypto.Key) bool
	if !fresh {
		fits = stored[0].fits
	}
	master, err := source.Load(fits)
	if err != nil {
		return nil, false, err
	}
	keys := &keyrings{master: masterRing(master), shared: opened.Shared()}
	if fresh {
		err = opened.Transact(ctx, db.Concurrent, func(t db.Tx) error { return createInstallation(t, keys) })
	} else {
		err = keys.openChain(ctx, opened, stored[0])
	}
	if err != nil {
		return nil, false, err
	}
	keys.installation, err = keys.of(opened.Read(ctx), installation)
	return keys, fresh, err
}

func createInstallation(t db.Tx, keys *keyrings) error {
	if err := keys.newInstallationKey(t, crypto.NewKey()); err != nil {
		return err
	}
	_, err := insertOrganization(t, keys, Default)
	return err
}

// add stores a new data key, and returns a keyring of that one alone.
func (k *keyrings) add(t db.Tx, owner string, version uint32) (*crypto.Keyring, error) {
	key := crypto.NewKey()
	wrapped := k.master.Seal(dataKey{owner: owner, version: version}.record(), key[:])
	if err := t.Exec(`INSERT INTO data_keys (owner, version, wrapped) VALUES ($1, $2, $3)`, owner, version, wrapped); err != nil {
		return nil, err
	}
	return crypto.NewKeyring(map[uint32]crypto.Key{version: key}), nil
}

// of returns an owner's keyring.
func (k *keyrings) of(t db.Tx, owner string) (*crypto.Keyring, error) {
	found, _ := k.byOwner.Load(owner)
	cached, _ := found.(*crypto.Keyring)
	if cached != nil && !k.shared {
		return cached, nil
	}
	// Another replica may have rotated it, and what an old key sealed now would be lost.
	stored, err := dataKeys(t, `WHERE owner = $1 ORDER BY version DESC`, owner)
	newest, err := db.First(stored, err, notFound("org", owner))
	if err != nil {
		return nil, err
	}
	if cached != nil && cached.Version() == newest.version {
		return cached, nil
	}
	keys := map[uint32]crypto.Key{}
	for _, key := range stored {
		plain, err := k.unwrap(key)
		if err != nil {
			return nil, err
		}
		keys[key.version] = crypto.Key(plain)
	}
	ring := crypto.NewKeyring(keys)
	k.byOwner.Store(owner, ring)
	return ring, nil
}

func (k *keyrings) unwrap(key dataKey) ([]byte, error) {
	plain, err := k.master.Open(key.record(), key.wrapped)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key.record(), err)
	}
	return plain, nil
}

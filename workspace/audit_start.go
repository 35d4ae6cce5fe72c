package workspace

import (
	"context"
	"math"
	"slices"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// The chain's key is wrapped in one value with the installation's data key. Whoever takes it away
// therefore locks the installation, and cannot have the gateway start a chain over rows of their choosing.

// newInstallationKey stores the installation's data key with a new key for the chain, and starts the chain.
func (k *keyrings) newInstallationKey(t db.Tx, data crypto.Key) error {
	k.chain = auditChain{key: chainKey{crypto.NewKey()}, shared: k.shared}
	stored := dataKey{owner: installation, version: 1}
	wrapped := k.master.Seal(stored.record(), slices.Concat(data[:], k.chain.key.secret[:]))
	err := t.Exec(`INSERT INTO data_keys (owner, version, wrapped) VALUES ($1, $2, $3)
		ON CONFLICT (owner, version) DO UPDATE SET wrapped = excluded.wrapped`, stored.owner, stored.version, wrapped)
	if err != nil {
		return err
	}
	return saveHeads(t, k.chain.key, &auditHead{org: allChains}, &auditHead{org: ""})
}

// openChain finds the chain's key. An installation from before the chain gets one, and its records are linked as they are.
func (k *keyrings) openChain(ctx context.Context, opened *db.DB, stored dataKey) error {
	plain, err := k.unwrap(stored)
	if err != nil {
		return err
	}
	data := crypto.Key(plain)
	if secret := plain[len(data):]; len(secret) > 0 {
		k.chain = auditChain{key: chainKey{crypto.Key(secret)}, shared: k.shared}
		return nil
	}
	return opened.Transact(ctx, db.Exclusive, func(t db.Tx) error {
		if err := k.newInstallationKey(t, data); err != nil {
			return err
		}
		return k.chain.adopt(t)
	})
}

// adopt gives every organization a head, and links the rows that are already there.
func (c auditChain) adopt(t db.Tx) error {
	existing, err := organizations(t, "")
	if err != nil {
		return err
	}
	for _, org := range existing {
		if err := saveHeads(t, c.key, &auditHead{org: org.Name, since: db.Micros(org.CreatedAt)}); err != nil {
			return err
		}
	}
	orgs, err := orgsWithRows(t)
	if err != nil {
		return err
	}
	for _, org := range orgs {
		if err := c.adoptRows(t, org); err != nil {
			return err
		}
	}
	return nil
}

func orgsWithRows(t db.Tx) ([]string, error) {
	return db.All(t, db.Single[string], `SELECT DISTINCT org FROM audit ORDER BY org`)
}

func (c auditChain) adoptRows(t db.Tx, org string) error {
	for after := int64(math.MinInt64); ; {
		links, err := linksForOldRows(t, org, after)
		if err != nil || len(links) == 0 {
			return err
		}
		heads, err := c.lock(t, org)
		if err != nil {
			return err
		}
		if err := c.extend(t, heads, links); err != nil {
			return err
		}
		after = links[len(links)-1].last
	}
}

// linksForOldRows returns links for the next of an organization's rows from before the chain.
func linksForOldRows(t db.Tx, org string, after int64) (links []auditLink, _ error) {
	// The step ends at a time and not at a row, since rows of one time must share a link.
	ends, err := db.All(t, db.Single[int64], `SELECT last_at FROM audit WHERE org = $1 AND last_at > $2 ORDER BY last_at LIMIT 1 OFFSET 10000`, org, after)
	if err != nil {
		return nil, err
	}
	end := append(ends, math.MaxInt64)[0]
	rows, err := db.All(t, (*auditGroup).columns, `SELECT `+auditColumns+` FROM audit WHERE org = $1 AND last_at > $2 AND last_at <= $3 ORDER BY last_at`, org, after, end)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	var content linkContent
	for i := range rows {
		g := &rows[i]
		full := content.records >= maxLinkRecords || g.last-content.first >= auditSpan.Microseconds()
		if i > 0 && full && g.last > content.last {
			links = append(links, content.link(org, beforeChain))
			content = linkContent{}
		}
		content.add(g)
	}
	return append(links, content.link(org, beforeChain)), nil
}

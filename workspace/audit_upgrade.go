package workspace

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/workspace/cluster"
	"github.com/patchbay-mcp/patchbay/workspace/db"
)

const (
	upgradeSetting = "audit-upgrade"
	// upgradeLimit is how long replicas from before the chain may go on adding records.
	upgradeLimit = 24 * time.Hour
	// lateRows is how late such a replica may store a record. The first links leave out that much, since a link takes no more rows.
	lateRows = 10 * time.Minute
)

// rollingUpgrade says that replicas from before the chain were running when it began. It is sealed, and of no use
// after its time, so nobody else can have rows linked as theirs.
type rollingUpgrade struct {
	Replicas []string `json:"replicas"`
	// The rows that are later than From are linked once those replicas have stopped, if that is before Until.
	From  int64 `json:"from"`
	Until int64 `json:"until"`
}

// adopt gives every organization a head, and links the rows that are already there.
func (c auditChain) adopt(t db.Tx, installationKey *crypto.Keyring) error {
	existing, err := organizations(t, "")
	if err != nil {
		return err
	}
	for _, org := range existing {
		if err := saveHeads(t, c.key, &auditHead{org: org.Name, since: db.Micros(org.CreatedAt)}); err != nil {
			return err
		}
	}
	now := db.Now()
	running, err := db.All(t, db.Single[string], `SELECT id FROM replicas WHERE reported_at > $1`, db.Micros(now.Add(-cluster.LostAfter)))
	if err != nil {
		return err
	}
	through := int64(math.MaxInt64)
	if len(running) > 0 {
		upgrade := rollingUpgrade{Replicas: running, From: db.Micros(now.Add(-lateRows)), Until: db.Micros(now.Add(upgradeLimit))}
		through = upgrade.From
		if err := (sealer{t, installationKey}).saveSetting(upgradeSetting, upgrade); err != nil {
			return err
		}
	}
	orgs, err := db.All(t, db.Single[string], `SELECT DISTINCT org FROM audit ORDER BY org`)
	if err != nil {
		return err
	}
	for _, org := range orgs {
		for more := true; more; {
			more, err = c.adoptSome(t, org, math.MinInt64, through)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// upgradeUnderWay returns nil if there is none.
func (s *AuditStore) upgradeUnderWay(t db.Tx) (*rollingUpgrade, error) {
	var upgrade rollingUpgrade
	err := sealer{t, s.db.keys.installation}.setting(upgradeSetting, &upgrade)
	if err != nil || upgrade.Until < db.Micros(db.Now()) {
		return nil, err
	}
	return &upgrade, nil
}

// FinishUpgrade links what replicas from before the chain have stored since it began, once the last of them has stopped.
// It reports whether there is nothing left to do.
func (s *AuditStore) FinishUpgrade(ctx context.Context) (finished bool, _ error) {
	t := s.db.read(ctx)
	upgrade, err := s.upgradeUnderWay(t)
	if upgrade == nil {
		return err == nil, err
	}
	alive, err := s.db.cluster.MaybeAlive(t)
	if err != nil || slices.ContainsFunc(alive, func(id string) bool { return slices.Contains(upgrade.Replicas, id) }) {
		return false, err
	}
	orgs, err := db.All(t, db.Single[string], `SELECT DISTINCT org FROM audit WHERE last_at > $1 AND journal = $2`, upgrade.From, int64(beforeChain))
	if err != nil {
		return false, err
	}
	for _, org := range orgs {
		// Each step is a transaction, so that calls do not wait for them all.
		for more := true; more; {
			err := s.db.sql.Transact(ctx, db.Exclusive, func(t db.Tx) (err error) {
				more, err = s.chain.adoptSome(t, org, upgrade.From, upgrade.Until)
				return err
			})
			if err != nil {
				return false, err
			}
		}
	}
	err = s.db.sql.Direct(ctx).Exec(`DELETE FROM settings WHERE id = $1`, upgradeSetting)
	return err == nil, err
}

// adoptSome links the next of an organization's rows from before the chain that lie between two times. It reports whether there were any.
func (c auditChain) adoptSome(t db.Tx, org string, after, through int64) (bool, error) {
	last, err := auditLinks(t, `org = $1 AND journal = $2 AND last_at > $3 ORDER BY last_at DESC LIMIT 1`, org, int64(beforeChain), after)
	if err != nil {
		return false, err
	}
	if len(last) > 0 {
		after = last[0].last
	}
	rows, err := oldRows(t, org, after, through)
	if err != nil || len(rows) == 0 {
		return false, err
	}
	heads, err := c.lock(t, org)
	if err != nil {
		return false, err
	}
	return true, c.extend(t, heads, linksForOldRows(org, rows))
}

// oldRows returns about 10,000 rows, oldest first. They end at a time and not at a count, since rows of one time must share a link.
func oldRows(t db.Tx, org string, after, through int64) ([]auditGroup, error) {
	const between = `FROM audit WHERE org = $1 AND journal = $2 AND last_at > $3 AND last_at <= $4 ORDER BY last_at`
	ends, err := db.All(t, db.Single[int64], `SELECT last_at `+between+` LIMIT 1 OFFSET 10000`, org, int64(beforeChain), after, through)
	if err != nil {
		return nil, err
	}
	if len(ends) > 0 {
		through = ends[0]
	}
	return db.All(t, (*auditGroup).columns, `SELECT `+auditColumns+` `+between, org, int64(beforeChain), after, through)
}

func linksForOldRows(org string, rows []auditGroup) (links []auditLink) {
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
	return append(links, content.link(org, beforeChain))
}

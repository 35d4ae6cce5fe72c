package workspace

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/patchbay-mcp/patchbay/workspace/counts"
	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// SparedPlaces returns the places of the readers that must not miss a record.
type SparedPlaces func(context.Context) ([]AuditPlace, error)

// Spare has Prune keep the records after each of some places, however old they are. It asks for them at every pruning.
func (s *AuditStore) Spare(places SparedPlaces) { s.spared.Store(&places) }

// Prune deletes the records from before a time, in steps that let other writes in.
func (s *AuditStore) Prune(ctx context.Context, before time.Time) error {
	limits, err := s.pruneLimits(ctx)
	if err != nil {
		return err
	}
	heads, err := auditHeads(s.db.read(ctx), `org <> $1`, allChains)
	if err != nil {
		return err
	}
	for _, head := range heads {
		p := &chainPruner{store: s, org: head.org, before: db.Micros(before), limit: limits.of(head.org)}
		if err := p.run(ctx); err != nil {
			return err
		}
	}
	if err := s.db.sql.Transact(ctx, db.Unlocked, func(t db.Tx) error { return s.chain.settle(t, db.Micros(before)) }); err != nil {
		return err
	}
	return s.db.write(ctx, func(t db.Tx) error {
		if err := t.Exec(`DELETE FROM audit_batches WHERE at < $1`, db.Micros(db.Now().Add(-batchNameRetention))); err != nil {
			return err
		}
		if err := t.Exec(`DELETE FROM audit_terms WHERE last_at < $1`, db.Micros(before)); err != nil {
			return err
		}
		if err := counts.Prune(t); err != nil {
			return err
		}
		return t.Exec(`DELETE FROM activity WHERE hour < $1`, db.Micros(db.Now().Add(-activityRetention)))
	})
}

// pruneLimits has, by the name of a head, the last position that all the spared readers have read.
type pruneLimits map[string]int64

func (l pruneLimits) of(org string) int64 {
	limit := int64(math.MaxInt64)
	for _, name := range []string{org, allChains} {
		if position, spared := l[name]; spared {
			limit = min(limit, position)
		}
	}
	return limit
}

func (s *AuditStore) pruneLimits(ctx context.Context) (pruneLimits, error) {
	limits := pruneLimits{}
	spared := s.spared.Load()
	if spared == nil {
		return limits, nil
	}
	places, err := (*spared)(ctx)
	for _, place := range places {
		cursor, _ := s.openCursor(place) // One that cannot be read counts as the start.
		limits[place.headName()] = min(limits.of(place.headName()), cursor.finished())
	}
	return limits, err
}

// chainPruner removes the start of one organization's chain, so that what is left is still whole.
type chainPruner struct {
	store *AuditStore
	org   string
	// before is the time, and limit the last position, up to which it may.
	before, limit int64
}

func (p *chainPruner) run(ctx context.Context) error {
	for ctx.Err() == nil {
		last, err := p.lastDue(p.store.db.read(ctx))
		if err != nil {
			return err
		}
		if last == nil {
			return p.removeStrays(ctx)
		}
		if err := p.store.db.sql.Transact(ctx, db.Unlocked, func(t db.Tx) error { return p.removeThrough(t, last) }); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// lastDue returns the last link of the next step, or nil if none is due.
func (p *chainPruner) lastDue(t db.Tx) (*auditLink, error) {
	now := db.Micros(db.Now())
	for position := int64(math.MinInt64); ; {
		links, err := linksAfter(t, AuditSource{Org: p.org}, position, maxLinkRecords/2)
		if err != nil || len(links) == 0 {
			return nil, err
		}
		var due *auditLink
		for i, link := range links {
			position = link.position
			switch {
			case link.position > p.limit:
				return due, nil
			case !link.isGenuine(p.store.chain.key) || link.last > now+time.Hour.Microseconds():
				// Its time is forged, or from a clock that was wrong. It goes with the next link that is due.
			case link.last >= p.before:
				return due, nil
			default:
				due = &links[i]
			}
		}
		if due != nil {
			return due, nil
		}
	}
}

// removeThrough deletes the links up to a genuine one, with their rows.
func (p *chainPruner) removeThrough(t db.Tx, last *auditLink) error {
	links, err := auditLinks(t, `org = $1 AND position <= $2 ORDER BY position`, p.org, last.position)
	if err != nil {
		return err
	}
	var rows [][]any
	var through, storedAt int64
	for _, link := range links {
		// A forged link could name any rows.
		if link.isGenuine(p.store.chain.key) {
			rows = append(rows, link.rowArguments())
			through = max(through, min(link.last, p.before))
			storedAt = max(storedAt, link.storedAt)
		}
	}
	if err := t.ExecAll(`DELETE `+linkRows, rows); err != nil {
		return err
	}
	if err := t.Exec(`DELETE FROM audit_links WHERE org = $1 AND position <= $2`, p.org, last.position); err != nil {
		return err
	}
	heads, err := p.store.chain.lock(t, p.org)
	if err != nil {
		return err
	}
	head, all := heads[p.org], heads[allChains]
	if last.position <= head.pruned.position { // Another replica was quicker.
		return nil
	}
	storedAt = max(storedAt, head.pruned.storedAt)
	head.pruned = last.mark()
	head.pruned.storedAt = storedAt
	head.prunedThrough = max(head.prunedThrough, through)
	// Cursors compare this time, so it rises even if the clock does not.
	all.prunedAt = max(all.prunedAt+1, db.Micros(db.Now()))
	head.prunedAt = all.prunedAt
	all.pruned.position = max(all.pruned.position, last.position)
	return p.store.chain.save(t, heads)
}

// removeStrays deletes the rows past retention that are older than every link, and so belong to none.
func (p *chainPruner) removeStrays(ctx context.Context) error {
	const strays = `FROM audit WHERE org = $1 AND last_at < $2
		AND last_at < coalesce((SELECT min(last_at) FROM audit_links WHERE org = $1) - $3, $2)`
	found, err := db.All(p.store.db.read(ctx), db.Single[int], `SELECT 1 `+strays+` LIMIT 1`, p.org, p.before, auditSpan.Microseconds())
	for err == nil && len(found) > 0 && ctx.Err() == nil {
		err = p.store.db.sql.Transact(ctx, db.Unlocked, func(t db.Tx) error {
			return t.Must(ErrNotFound, `DELETE FROM audit WHERE org = $1 AND last_at IN (SELECT last_at `+strays+` LIMIT 10000)`, p.org, p.before, auditSpan.Microseconds())
		})
	}
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// settle turns a count of links that does not add up into a break with a date, and
// forgets the breaks from before a time. So damage is reported for as long as records are kept, and not for ever.
func (c auditChain) settle(t db.Tx, before int64) error {
	locked, err := c.lock(t)
	if err != nil {
		return err
	}
	all := locked[allChains]
	heads, err := auditHeads(t, `org <> $1`, allChains)
	if err != nil {
		return err
	}
	if links := c.countLinks(heads); links != all.links {
		all.links = links
		all.brokenAt = db.Micros(db.Now())
	}
	if all.brokenAt < before {
		all.brokenAt = 0
	}
	for i, head := range heads {
		if head.brokenAt != 0 && head.brokenAt < before && head.isGenuine(c.key) {
			heads[i].brokenAt = 0
			locked[head.org] = &heads[i]
		}
	}
	return c.save(t, locked)
}

// countLinks returns how many links the genuine ones among some heads have had.
func (c auditChain) countLinks(heads []auditHead) (links int64) {
	for _, head := range heads {
		if head.isGenuine(c.key) {
			links += head.links
		}
	}
	return links
}

package workspace

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"maps"
	"slices"

	"github.com/patchbay-mcp/patchbay/workspace/db"
)

const (
	linkColumns = `position, org, journal, first_at, last_at, stored_at, records, records_before, digest, previous, seal`
	// linkRows selects the rows that a link vouches for. It takes the link's rowArguments.
	linkRows = `FROM audit WHERE org = $1 AND journal = $2 AND last_at >= $3 AND last_at <= $4`
	// linksAtOnce is how many links are read or removed in one step.
	linksAtOnce = 500
)

// auditLink vouches for rows that were stored together, and for the link of the same organization before it.
type auditLink struct {
	position int64
	org      string
	journal  AuditJournal
	// first and last bound the last_at of its rows.
	first, last int64
	storedAt    int64
	// recordsBefore counts the records of all the earlier links, so that a gap can be measured.
	records, recordsBefore int64
	digest, previous, seal []byte
}

func (l *auditLink) columns() []any {
	return []any{&l.position, &l.org, (*int64)(&l.journal), &l.first, &l.last, &l.storedAt, &l.records, &l.recordsBefore, &l.digest, &l.previous, &l.seal}
}

func (l *auditLink) rowArguments() []any { return []any{l.org, int64(l.journal), l.first, l.last} }

func (l *auditLink) isGenuine(key chainKey) bool { return hmac.Equal(l.seal, key.seal("link", l)) }

// mark returns the place in its chain just after the link.
func (l *auditLink) mark() chainMark {
	return chainMark{position: l.position, records: l.recordsBefore + l.records, storedAt: l.storedAt, seal: l.seal}
}

func auditLinks(t db.Tx, where string, args ...any) ([]auditLink, error) {
	return db.All(t, (*auditLink).columns, `SELECT `+linkColumns+` FROM audit_links WHERE `+where, args...)
}

// linksAfter returns a source's next links, as many as it takes to hold a number of records.
func linksAfter(t db.Tx, source AuditSource, position, records int64) ([]auditLink, error) {
	where := source.where()
	where.And(true, "position > $%d", position)
	limit := where.Place(min(records, linksAtOnce))
	links, err := auditLinks(t, where.String()+` ORDER BY position LIMIT `+limit, where.Args...)
	for i, link := range links {
		records -= link.records
		if records <= 0 {
			return links[:i+1], err
		}
	}
	return links, err
}

// readLinked calls read for each row of each link, with the link's index. The row is reused.
func readLinked(t db.Tx, links []auditLink, read func(i int, g *auditGroup)) error {
	arguments := make([][]any, len(links))
	for i := range links {
		arguments[i] = links[i].rowArguments()
	}
	var g auditGroup
	columns := g.columns()
	return t.QueryEach(`SELECT `+auditColumns+` `+linkRows, arguments, func(i int, row db.Row) error {
		if err := row.Scan(columns...); err != nil {
			return err
		}
		read(i, &g)
		return nil
	})
}

// linkContent gathers the rows of one link, in any order. The zero value is empty.
type linkContent struct {
	hashes      [][sha256.Size]byte
	first, last int64
	records     int64
}

func (c *linkContent) add(g *auditGroup) {
	if len(c.hashes) == 0 {
		c.first, c.last = g.last, g.last
	}
	c.first = min(c.first, g.last)
	c.last = max(c.last, g.last)
	c.records += g.calls
	c.hashes = append(c.hashes, g.hash())
}

// digest does not depend on the order of the rows, which a table does not keep. The records' own order is in their times.
func (c *linkContent) digest() []byte {
	slices.SortFunc(c.hashes, func(a, b [sha256.Size]byte) int { return bytes.Compare(a[:], b[:]) })
	sum := sha256.New()
	for i := range c.hashes {
		sum.Write(c.hashes[i][:])
	}
	return sum.Sum(nil)
}

// link returns a link for the content, which has no place in the chain yet.
func (c *linkContent) link(org string, journal AuditJournal) auditLink {
	return auditLink{org: org, journal: journal, first: c.first, last: c.last, records: c.records, digest: c.digest()}
}

// links marks the batch's rows as a journal's, and returns the links that vouch for them.
func (b *AuditBatch) links(journal AuditJournal) (links []auditLink) {
	for _, stretch := range b.stretches {
		contents := map[string]*linkContent{}
		for _, g := range stretch.groups {
			g.journal = journal
			if contents[g.Org] == nil {
				contents[g.Org] = &linkContent{}
			}
			contents[g.Org].add(g)
		}
		for _, org := range slices.Sorted(maps.Keys(contents)) {
			links = append(links, contents[org].link(org, journal))
		}
	}
	return links
}

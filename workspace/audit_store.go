package workspace

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// batchNameRetention is how long the name of a stored batch is kept.
const batchNameRetention = time.Hour

// AuditStore holds the audit log with its chain, and the hourly sums of its calls.
type AuditStore struct {
	db    *database
	chain auditChain
	// reached is the position of the last link that this process stored. A log that ends before it was rolled back.
	reached atomic.Int64
	spared  atomic.Pointer[SparedPlaces]
}

// Add stores a batch and links it into the chain, unless one of that name was stored before.
func (s *AuditStore) Add(ctx context.Context, name string, batch *AuditBatch) error {
	links := batch.links(AuditJournalNamed(name))
	if len(links) == 0 {
		return nil
	}
	err := s.db.sql.Transact(ctx, db.Unlocked, func(t db.Tx) error {
		if err := claimBatch(t, name, links[0]); err != nil {
			return err
		}
		return t.Together(func(t db.Tx) error {
			if err := addBatch(t, batch); err != nil {
				return err
			}
			return s.addLinks(t, links)
		})
	})
	if errors.Is(err, ErrConflict) {
		return nil
	}
	if err == nil {
		s.reached.Store(links[len(links)-1].position)
	}
	return err
}

// claimBatch fails with ErrConflict if the batch that starts with a link was stored before.
func claimBatch(t db.Tx, name string, first auditLink) error {
	now := db.Now()
	err := t.Must(ErrConflict, `INSERT INTO audit_batches (name, at) VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, db.Micros(now))
	if err != nil || first.first > db.Micros(now.Add(-batchNameRetention/2)) {
		return err
	}
	// The name may be forgotten by the time that a replica which was killed comes back with its journal.
	span := auditSpan.Microseconds()
	stored, err := auditLinks(t, `org = $1 AND journal = $2 AND last_at > $3 AND last_at < $4 LIMIT 1`, first.org, int64(first.journal), first.last-span, first.last+span)
	if len(stored) > 0 {
		return ErrConflict
	}
	return err
}

func addBatch(t db.Tx, batch *AuditBatch) error {
	if err := addRows(t, batch); err != nil {
		return err
	}
	if err := addActivity(t, batch); err != nil {
		return err
	}
	return addTerms(t, batch)
}

func addRows(t db.Tx, batch *AuditBatch) error {
	return t.Each(db.Insert("audit", auditColumns), func(insert func(...any) bool) {
		for g := range batch.groups {
			if !insert(g.columns()...) {
				return
			}
		}
	})
}

func (s *AuditStore) addLinks(t db.Tx, links []auditLink) error {
	reached := s.reached.Load()
	heads, err := s.chain.lock(t, orgsOf(links)...)
	if err != nil {
		return err
	}
	if all := heads[allChains]; all.end.position < reached {
		all.brokenAt = db.Micros(db.Now())
	}
	return s.chain.extend(t, heads, links)
}

// Find returns the record with an id, of an organization or, for "", of the installation itself.
func (s *AuditStore) Find(ctx context.Context, org string, id AuditID) (AuditRecord, error) {
	rows, err := s.db.read(ctx).Query(`SELECT `+auditColumns+` FROM audit
		WHERE org = $1 AND last_at >= $2 AND last_at < $3 AND first_at <= $2 AND journal IN ($4, $5) ORDER BY last_at`,
		org, id.at, id.at+auditSpan.Microseconds(), int64(id.journal), int64(beforeChain))
	if err != nil {
		return AuditRecord{}, err
	}
	defer rows.Close()
	for rows.Next() {
		var g auditGroup
		if err := rows.Scan(g.columns()...); err != nil {
			return AuditRecord{}, err
		}
		for r := range g.records {
			if r.ID == id {
				return r, nil
			}
		}
	}
	if err := rows.Err(); err != nil {
		return AuditRecord{}, err
	}
	return AuditRecord{}, NoAuditRecord(id)
}

// NoAuditRecord is the refusal for a record that does not exist, or that is not the asker's to see.
func NoAuditRecord(id AuditID) error {
	return Refuse(ErrNotFound, "there is no audit record %s here; it may be in another organization, or past the log's retention", id)
}

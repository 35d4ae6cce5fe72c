package workspace

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// AuditSource is a part of the audit log: one organization's records, the installation's own if Org is empty, or all of them.
type AuditSource struct {
	Org string
	All bool
}

// headName returns the org of the head that tells where the source ends.
func (s AuditSource) headName() string {
	if s.All {
		return allChains
	}
	return s.Org
}

// AuditPlace is how far a reader has come in a source. An empty cursor stands before the oldest record.
type AuditPlace struct {
	AuditSource
	Cursor string
}

// AuditPage is the records after a cursor, in the order in which they were stored.
type AuditPage struct {
	Records []AuditRecord `json:"records"`
	Cursor  string        `json:"cursor" doc:"Where to go on. It is never empty, and does not expire."`
	More    bool          `json:"more" doc:"More records may be waiting already."`
	Missed  bool          `json:"missed,omitzero" doc:"Retention has removed records past the given cursor. The page starts with the oldest that is left."`
	Rewound bool          `json:"rewound,omitzero" doc:"The log no longer reaches the given cursor, as after a restore. The page starts with the first record stored since."`
}

// auditCursor is what a cursor holds. It is sealed, since positions would tell how busy other organizations are.
type auditCursor struct {
	// Position and StoredAt name the last link that was read. After a restore, another link may have the same position.
	Position, StoredAt int64
	// RecordAt and RecordJournal are the id of the last record that was read, or 0 if the link was read whole.
	RecordAt      int64
	RecordJournal AuditJournal
	// PrunedAt is the last pruning that the reader knows of.
	PrunedAt int64
}

// finished returns the position of the last link that was read whole.
func (c auditCursor) finished() int64 {
	if c.RecordJournal != 0 {
		return c.Position - 1
	}
	return c.Position
}

func (s *AuditStore) sealCursor(source AuditSource, c auditCursor) string {
	plain, _ := binary.Append(nil, binary.BigEndian, c) // It cannot fail on numbers.
	return s.db.keys.installation.SealText("audit-cursor/"+source.headName(), plain)
}

func (s *AuditStore) openCursor(place AuditPlace) (c auditCursor, _ error) {
	if place.Cursor == "" {
		return c, nil
	}
	plain, err := s.db.keys.installation.OpenText("audit-cursor/"+place.headName(), place.Cursor)
	if err != nil {
		return c, Invalid("this log did not give out that cursor; pass the one from its last page, or none to start at the oldest record")
	}
	_, err = binary.Decode(plain, binary.BigEndian, &c)
	return c, err
}

// End returns the cursor after all that a source holds now.
func (s *AuditStore) End(ctx context.Context, source AuditSource) (string, error) {
	head, err := headOf(s.db.read(ctx), source.headName())
	return s.sealCursor(source, auditCursor{Position: head.end.position, StoredAt: head.end.storedAt, PrunedAt: head.prunedAt}), err
}

// Since returns a cursor before all of a source's records from a time on. Some older ones may follow it too.
func (s *AuditStore) Since(ctx context.Context, source AuditSource, since time.Time) (cursor string, _ error) {
	err := s.db.sql.View(ctx, func(t db.Tx) error {
		head, err := headOf(t, source.headName())
		if err != nil {
			return err
		}
		where := source.where()
		where.And(true, "last_at >= $%d", db.Micros(since))
		// Adding 0 has the database go by time, and not walk the log from its start.
		query := `SELECT coalesce(min(position + 0), ` + where.Place(head.end.position+1) + `) FROM audit_links WHERE ` + where.String()
		first, err := db.All(t, db.Single[int64], query, where.Args...)
		if err != nil {
			return err
		}
		c, err := cursorAtLast(t, source, "position < $%d", first[0])
		c.PrunedAt = head.prunedAt
		cursor = s.sealCursor(source, c)
		return err
	})
	return cursor, err
}

// where selects the source's links or heads.
func (s AuditSource) where() *db.Conditions {
	where := &db.Conditions{}
	where.And(!s.All, "org = $%d", s.Org)
	return where
}

// cursorAtLast returns the cursor after a source's last link that meets a condition, or the start if none does.
func cursorAtLast(t db.Tx, source AuditSource, condition string, value int64) (auditCursor, error) {
	where := source.where()
	where.And(true, condition, value)
	links, err := auditLinks(t, where.String()+` ORDER BY position DESC LIMIT 1`, where.Args...)
	if err != nil || len(links) == 0 {
		return auditCursor{}, err
	}
	return auditCursor{Position: links[0].position, StoredAt: links[0].storedAt}, nil
}

// After returns up to limit records after a place. A reader that goes on from each page's cursor gets every record once.
func (s *AuditStore) After(ctx context.Context, place AuditPlace, limit int) (AuditPage, error) {
	given, err := s.openCursor(place)
	if err != nil {
		return AuditPage{}, err
	}
	r := &auditReader{source: place.AuditSource, at: given, page: AuditPage{Records: []AuditRecord{}, Cursor: place.Cursor}}
	err = s.db.sql.View(ctx, func(t db.Tx) (err error) {
		r.head, err = headOf(t, place.headName())
		if err != nil {
			return err
		}
		if place.Cursor != "" {
			if err := r.findPlace(t); err != nil {
				return err
			}
		}
		r.at.PrunedAt = r.head.prunedAt
		return r.read(t, max(limit, 1))
	})
	if r.at != given || place.Cursor == "" {
		r.page.Cursor = s.sealCursor(r.source, r.at)
	}
	return r.page, err
}

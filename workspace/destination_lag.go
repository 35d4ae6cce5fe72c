package workspace

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// Backlog is a destination, and what it has not got yet.
type Backlog struct {
	Destination
	// Pending counts those records, and Lag is the age of the oldest.
	Pending int64
	Lag     time.Duration
}

// Backlogs measures some destinations. The work does not grow with their lag.
func (s *DestinationStore) Backlogs(ctx context.Context, destinations ...Destination) (backlogs []Backlog, _ error) {
	for _, d := range destinations {
		backlog, err := s.backlogOf(s.db.read(ctx), d)
		if err != nil {
			return nil, err
		}
		backlogs = append(backlogs, backlog)
	}
	return backlogs, nil
}

func (s *DestinationStore) backlogOf(t db.Tx, d Destination) (Backlog, error) {
	backlog := Backlog{Destination: d}
	place := d.place()
	cursor, err := s.audit.openCursor(place)
	if err != nil {
		return backlog, err
	}
	// Each chain counts its records, so its first undelivered link tells how many follow.
	type rest struct {
		records int64
		oldest  time.Time
	}
	where := &db.Conditions{}
	where.And(true, "h.end_position > $%d", cursor.finished())
	where.And(!place.All, "h.org = $%d", place.Org)
	rests, err := db.All(t, func(r *rest) []any { return []any{&r.records, db.InMicros(&r.oldest)} },
		`SELECT h.end_records - l.records_before, l.first_at FROM audit_heads h
		JOIN audit_links l ON l.position = (SELECT min(position) FROM audit_links WHERE org = h.org AND position > $1)
		WHERE `+where.String(), where.Args...)
	if err != nil {
		return backlog, err
	}
	for _, r := range rests {
		backlog.Pending += r.records
		backlog.Lag = max(backlog.Lag, time.Since(r.oldest))
	}
	taken, err := takenOfLink(t, cursor)
	backlog.Pending -= taken
	return backlog, err
}

// takenOfLink counts the records before a cursor in the link that it stands within, if it does.
func takenOfLink(t db.Tx, cursor auditCursor) (taken int64, _ error) {
	if cursor.finished() == cursor.Position {
		return 0, nil
	}
	links, err := auditLinks(t, `position = $1`, cursor.Position)
	if err != nil || len(links) == 0 {
		return 0, err
	}
	last := AuditID{at: cursor.RecordAt, journal: cursor.RecordJournal}
	err = readLinked(t, links, func(_ int, g *auditGroup) {
		for record := range g.records {
			if record.ID.compare(last) <= 0 {
				taken++
			}
		}
	})
	return taken, err
}

// SpareUndelivered has the audit log keep what a destination has not got for twice its retention.
// Without a bound, one owner's dead collector would fill the disk.
func (s *DestinationStore) SpareUndelivered(retention time.Duration) {
	s.audit.Spare(func(ctx context.Context) (places []AuditPlace, _ error) {
		destinations, err := s.All(ctx)
		if err != nil {
			return nil, err
		}
		bound := db.Now().Add(-retention).Add(-retention)
		for _, d := range destinations {
			place, err := s.skipTo(ctx, d, bound)
			if err != nil {
				return nil, err
			}
			places = append(places, place)
		}
		return places, nil
	})
}

// skipTo moves a destination past the records from before a time, and counts them as missed. It returns its place.
func (s *DestinationStore) skipTo(ctx context.Context, d Destination, bound time.Time) (AuditPlace, error) {
	backlog, err := s.backlogOf(s.db.read(ctx), d)
	if err != nil || backlog.Lag <= time.Since(bound) {
		return d.place(), err
	}
	moved := d
	moved.cursor, err = s.audit.Since(ctx, d.place().AuditSource, bound)
	if err != nil {
		return d.place(), err
	}
	missed, err := s.recordsBetween(ctx, d, moved)
	if err != nil || missed <= 0 {
		return d.place(), err
	}
	turn := &DeliveryTurn{d, s}
	err = turn.update(ctx, `place = $4, missed = missed + $5`, moved.cursor, missed)
	if errors.Is(err, ErrTurnOver) { // It is taking records after all.
		return d.place(), nil
	}
	if err != nil {
		return d.place(), err
	}
	slog.Warn("audit records passed their retention undelivered", "org", d.Org.Name, "destination", d.Name, "records", missed)
	return moved.place(), nil
}

// recordsBetween counts the records that a destination has pending at one place and not at a later one.
func (s *DestinationStore) recordsBetween(ctx context.Context, from, to Destination) (records int64, _ error) {
	err := s.db.sql.View(ctx, func(t db.Tx) error {
		before, err := s.backlogOf(t, from)
		if err != nil {
			return err
		}
		after, err := s.backlogOf(t, to)
		records = before.Pending - after.Pending
		return err
	})
	return records, err
}

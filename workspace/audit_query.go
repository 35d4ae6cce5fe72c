package workspace

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// AuditQuery selects an organization's records, or the installation's own if Org is empty. Other zero fields select everything.
type AuditQuery struct {
	Org, Workspace, Server, Actor string
	Outcome                       Outcome
	// Search is text in the name, server, workspace or person.
	Search string
	// Named are the ids of keys and the addresses of people whose names have that text. Their records match it too.
	Named map[string]bool
	// Changes, if set, selects only changes, or only calls.
	Changes       *bool
	Since, Before time.Time
	Limit         int
}

// where selects the query's rows, or those of them that have a term.
func (q AuditQuery) where(term *auditTerm) *db.Conditions {
	where := &db.Conditions{}
	byPerson := strings.Contains(q.Actor, "@")
	and := where.And
	and(true, "org = $%d", q.Org)
	and(!q.Since.IsZero(), "last_at >= $%d", db.Micros(q.Since))
	and(!q.Before.IsZero(), "last_at < $%d", db.Micros(q.Before.Add(auditSpan)))
	if term != nil {
		and(true, termConditions[term.field], term.text)
		// CASE hides the other conditions from the planner, which might otherwise scan another index once for each term.
		and = func(given bool, condition string, value any) {
			where.And(given, "CASE WHEN "+condition+" THEN TRUE END", value)
		}
	}
	and(q.Workspace != "", "lower(workspace) = lower($%d)", q.Workspace)
	and(q.Server != "", "lower(server) = lower($%d)", q.Server)
	and(byPerson, "person = lower($%d)", q.Actor)
	and(q.Actor != "" && !byPerson, "actor = $%d", q.Actor)
	and(q.Changes != nil && *q.Changes, "method = $%d AND method = '"+ChangeMethod+"'", ChangeMethod) // The partial index is used only if the query spells the value out.
	and(q.Changes != nil && !*q.Changes, "method <> $%d", ChangeMethod)
	and(q.Outcome == OK, "outcome = $%d", string(q.Outcome))
	and(q.Outcome != "" && q.Outcome != OK, "outcome = $%d AND outcome <> 'ok'", string(q.Outcome))
	return where
}

// Matches reports whether the query selects a record, whatever its organization.
func (q AuditQuery) Matches(r AuditRecord) bool {
	switch {
	case r.At.Before(q.Since), !q.Before.IsZero() && !r.At.Before(q.Before):
		return false
	case q.Workspace != "" && !strings.EqualFold(q.Workspace, r.Workspace):
		return false
	case q.Server != "" && !strings.EqualFold(q.Server, r.Server):
		return false
	case q.Actor != "" && q.Actor != r.Actor && strings.ToLower(q.Actor) != r.Person:
		return false
	case q.Outcome != "" && q.Outcome != r.Outcome:
		return false
	case q.Changes != nil && *q.Changes != (r.Method == ChangeMethod):
		return false
	}
	return r.mentions(strings.ToLower(q.Search)) || q.Named[r.Actor] || q.Named[r.Person]
}

// List returns the newest matching records, newest first.
func (s *AuditStore) List(ctx context.Context, q AuditQuery) (_ []AuditRecord, err error) {
	page := &auditListing{AuditQuery: q, records: []AuditRecord{}}
	page.Search = strings.ToLower(q.Search)
	if q.Search == "" {
		_, err = page.scan(s.db.read(ctx), q.where(nil), math.MaxInt)
	} else {
		err = page.search(s.db.read(ctx))
	}
	page.trim()
	return page.records, err
}

// auditListing gathers the newest records of a query. Its Since rises once nothing older can make it in.
type auditListing struct {
	AuditQuery
	records []AuditRecord
}

func (p *auditListing) trim() {
	slices.SortFunc(p.records, func(a, b AuditRecord) int { return b.ID.compare(a.ID) })
	p.records = slices.Compact(p.records)
	p.records = p.records[:min(len(p.records), p.Limit)]
	if len(p.records) == p.Limit && p.Limit > 0 {
		p.Since = p.records[p.Limit-1].At
	}
}

// scan reads up to maxRows rows, newest first. It reports whether it saw all that matter.
func (p *auditListing) scan(t db.Tx, where *db.Conditions, maxRows int) (complete bool, _ error) {
	rows, err := t.Query(`SELECT `+auditColumns+` FROM audit WHERE `+where.String()+` ORDER BY last_at DESC`, where.Args...)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	for ; rows.Next(); maxRows-- {
		var g auditGroup
		if err := rows.Scan(g.columns()...); err != nil || maxRows == 0 {
			return false, err
		}
		if g.last < db.Micros(p.Since) {
			break
		}
		if !g.mentions(p.Search) && !p.Named[g.Actor] && !p.Named[g.Person] {
			continue
		}
		for r := range g.records {
			if !r.At.Before(p.Since) && (p.Before.IsZero() || r.At.Before(p.Before)) {
				p.records = append(p.records, r)
			}
		}
		if len(p.records) >= 2*p.Limit {
			p.trim()
		}
	}
	return true, rows.Err()
}

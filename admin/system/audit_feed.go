package system

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/auth"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// These operations read the log on from a cursor.
var (
	ReadAuditFeed = admin.Define(&auditOperations, (*Audit).feedForOrg, admin.Route{
		ID: "read-audit-records-after-a-cursor", Summary: "Read audit records after a cursor",
		Access: auth.OrgPeople, Method: http.MethodGet, Path: admin.OrgPath + "/audit-feed",
		Scope: workspace.AuditScope,
	})
	ReadInstallationAuditFeed = admin.Define(&auditOperations, (*Audit).feedForInstallation, admin.Route{
		ID: "read-the-installations-audit-records-after-a-cursor", Summary: "Read the installation's audit records after a cursor",
		Access: auth.Operators, Method: http.MethodGet, Path: "/audit-feed",
		Scope: workspace.AuditScope,
	})
)

const (
	// CursorNow stands for the cursor after all that is in the log.
	CursorNow = "now"
	// MaxAuditWait is the most seconds that a request can wait for records.
	MaxAuditWait = 30
	// maxFeedSearch is how long a request goes on past records that its filter leaves out.
	maxFeedSearch = 2 * time.Second
)

// AuditFeed selects the records after a cursor, which come in the order in which they were stored.
type AuditFeed struct {
	AuditFilter
	Cursor string `query:"cursor" doc:"The last page's. Leave it out to start at the oldest record, or give now to start after the newest."`
	Wait   int    `query:"wait" doc:"How many seconds to wait if there is no record yet, up to 30."`
}

// AuditFeedInput is a feed of an organization's records. Each person gets those that they can list.
type AuditFeedInput struct {
	admin.InOrg
	AuditFeed
}

// InstallationFeedInput is a feed of the installation's own records, or of all.
type InstallationFeedInput struct {
	AuditFeed
	All bool `query:"all" doc:"Every organization's records too."`
}

// feedQuery returns what the context's actor may see of a feed.
type feedQuery func(context.Context) (workspace.AuditQuery, error)

func (s *Audit) feedForOrg(ctx context.Context, in *AuditFeedInput) (workspace.AuditPage, error) {
	org, err := s.find.Org(ctx, in.InOrg)
	if err != nil {
		return workspace.AuditPage{}, err
	}
	if err := s.checkFeedWorkspace(ctx, in); err != nil {
		return workspace.AuditPage{}, err
	}
	return s.feed(ctx, workspace.AuditSource{Org: org.Name}, in.AuditFeed, func(ctx context.Context) (none workspace.AuditQuery, _ error) {
		if err := auth.ActorOf(ctx).May(auth.OrgPeople, in.Place()); err != nil {
			return none, err
		}
		filter, err := s.narrow(ctx, org, &AuditInput{InOrg: in.InOrg, AuditFilter: in.AuditFilter})
		if err != nil {
			return none, err
		}
		named, err := s.named(ctx, org, filter.Search)
		return filter.query(org.Name, named), err
	})
}

// checkFeedWorkspace refuses a mistyped workspace as the list does, or a reader would wait for its records for ever.
// A reader that is under way goes on, even if its workspace is removed.
func (s *Audit) checkFeedWorkspace(ctx context.Context, in *AuditFeedInput) error {
	if in.Workspace == "" || in.Cursor != "" && in.Cursor != CursorNow {
		return nil
	}
	_, err := s.listForOrg(ctx, &AuditInput{InOrg: in.InOrg, AuditFilter: AuditFilter{Workspace: in.Workspace, Limit: 1}})
	return err
}

func (s *Audit) feedForInstallation(ctx context.Context, in *InstallationFeedInput) (workspace.AuditPage, error) {
	return s.feed(ctx, workspace.AuditSource{All: in.All}, in.AuditFeed, func(ctx context.Context) (workspace.AuditQuery, error) {
		return in.query("", nil), auth.ActorOf(ctx).May(auth.Operators, auth.Place{})
	})
}

func (s *Audit) feed(ctx context.Context, source workspace.AuditSource, in AuditFeed, allowed feedQuery) (page workspace.AuditPage, err error) {
	if in.Wait < 0 || in.Wait > MaxAuditWait {
		return page, workspace.Invalid("wait must be from 0 to %d seconds", MaxAuditWait)
	}
	if err := in.check(); err != nil {
		return page, err
	}
	if _, err := allowed(ctx); err != nil {
		return page, err
	}
	page.Cursor, err = s.feedStart(ctx, source, in)
	if err != nil {
		return page, err
	}
	waitUntil := time.Now().Add(time.Duration(in.Wait) * time.Second)
	searchUntil := waitUntil.Add(maxFeedSearch)
	for {
		place := workspace.AuditPlace{AuditSource: source, Cursor: page.Cursor}
		page, err = s.auditLog.After(ctx, place, cmp.Or(in.Limit, DefaultAuditLimit), time.Until(waitUntil))
		if err != nil || len(page.Records) == 0 {
			return page, err
		}
		page.Records, err = s.keepAllowed(ctx, page.Records, allowed)
		if err != nil {
			return page, err
		}
		if len(page.Records) > 0 || page.Missed || page.Rewound || time.Now().After(searchUntil) {
			return page, s.nameKeys(ctx, page.Records)
		}
	}
}

// feedStart returns the cursor to read on from.
func (s *Audit) feedStart(ctx context.Context, source workspace.AuditSource, in AuditFeed) (string, error) {
	// A reader that does not wait expects the calls that were answered a moment ago.
	if in.Wait == 0 || in.Cursor == CursorNow {
		if err := s.auditLog.Flush(ctx); err != nil {
			return "", err
		}
	}
	switch {
	case in.Cursor == CursorNow:
		return s.auditStore.End(ctx, source)
	case in.Cursor == "" && !in.Since.IsZero():
		return s.auditStore.Since(ctx, source, in.Since)
	}
	return in.Cursor, nil
}

// keepAllowed filters records by the rights that the actor has now, which may have changed while the request waited.
func (s *Audit) keepAllowed(ctx context.Context, records []workspace.AuditRecord, allowed feedQuery) ([]workspace.AuditRecord, error) {
	actor, err := s.actors.Refresh(ctx, auth.ActorOf(ctx))
	if err != nil {
		return nil, err
	}
	query, err := allowed(auth.WithActor(ctx, actor))
	return slices.DeleteFunc(records, func(r workspace.AuditRecord) bool { return !query.Matches(r) }), err
}

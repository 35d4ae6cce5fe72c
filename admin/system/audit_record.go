package system

import (
	"context"
	"net/http"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/auth"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// These operations show one record.
var (
	GetAuditRecord = admin.Define(&auditOperations, (*Audit).getForOrg, admin.Route{
		ID: "show-an-audit-record", Summary: "Show an audit record",
		Access: auth.OrgPeople, Method: http.MethodGet, Path: admin.OrgPath + "/audit/{id}",
		Scope: workspace.AuditScope,
	})
	GetInstallationAuditRecord = admin.Define(&auditOperations, (*Audit).getForInstallation, admin.Route{
		ID: "show-one-of-the-installations-own-audit-records", Summary: "Show one of the installation's own audit records",
		Access: auth.Operators, Method: http.MethodGet, Path: "/audit/{id}",
		Scope: workspace.AuditScope,
	})
)

// AuditRecordID names a record of the installation itself.
type AuditRecordID struct {
	ID string `path:"id"`
}

// OfAuditRecord names a record of an organization.
type OfAuditRecord struct {
	admin.InOrg
	ID string `path:"id"`
}

// AuditDetail is all that is known of one call or change.
type AuditDetail struct {
	workspace.AuditRecord
	Captured CaptureAccess `json:"captured,omitzero" enum:"readable,restricted,unknown" doc:"Set if the call has a capture. It says whether you may read that."`
}

func (s *Audit) getForOrg(ctx context.Context, in *OfAuditRecord) (AuditDetail, error) {
	org, record, err := s.visibleRecord(ctx, in)
	if err != nil {
		return AuditDetail{}, err
	}
	return AuditDetail{AuditRecord: record, Captured: s.captures.access(ctx, org, record)}, nil
}

// visibleRecord returns a record that the actor may see, with its organization.
func (s *Audit) visibleRecord(ctx context.Context, in *OfAuditRecord) (org workspace.Organization, record workspace.AuditRecord, err error) {
	org, err = s.find.Org(ctx, in.InOrg)
	if err != nil {
		return org, record, err
	}
	record, err = s.record(ctx, org.Name, in.ID)
	if err != nil {
		return org, record, err
	}
	if !s.maySee(ctx, org, record) {
		return org, record, workspace.NoAuditRecord(record.ID)
	}
	return org, record, nil
}

func (s *Audit) getForInstallation(ctx context.Context, in *AuditRecordID) (AuditDetail, error) {
	record, err := s.record(ctx, "", in.ID)
	return AuditDetail{AuditRecord: record}, err
}

// record returns a record of an organization, or for "" one of the installation itself.
func (s *Audit) record(ctx context.Context, org, text string) (workspace.AuditRecord, error) {
	id, err := workspace.ParseAuditID(text)
	if err != nil {
		return workspace.AuditRecord{}, err
	}
	record, err := s.auditLog.Find(ctx, org, id)
	if err != nil {
		return record, err
	}
	records := []workspace.AuditRecord{record}
	err = s.nameKeys(ctx, records)
	return records[0], err
}

// maySee reports whether the actor could list a record: among their own, or among its workspace's.
func (s *Audit) maySee(ctx context.Context, org workspace.Organization, record workspace.AuditRecord) bool {
	for _, name := range []string{"", record.Workspace} {
		filter, err := s.narrow(ctx, org, &AuditInput{InOrg: admin.InOrg{Org: org.Name}, AuditFilter: AuditFilter{Workspace: name}})
		if err == nil && filter.query(org.Name, nil).Matches(record) {
			return true
		}
	}
	return false
}

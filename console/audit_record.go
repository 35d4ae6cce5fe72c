package console

import (
	"github.com/patchbay-mcp/patchbay/admin/system"
	"github.com/patchbay-mcp/patchbay/workspace"
)

func auditRecordPage(v *visit) error { return showAuditRecord(v, nil) }

// showAuditRecord takes the record's capture, if that has been read.
func showAuditRecord(v *visit, capture *workspace.Capture) error {
	detail, err := system.GetAuditRecord.Run(v.ctx, v.client, system.OfAuditRecord{InOrg: v.org, ID: v.r.PathValue("id")})
	if err != nil {
		return err
	}
	return v.reply.render(auditRecordView(v, auditLogLink(v), detail, capture))
}

func installationAuditRecordPage(v *visit) error {
	detail, err := system.GetInstallationAuditRecord.Run(v.ctx, v.client, system.AuditRecordID{ID: v.r.PathValue("id")})
	if err != nil {
		return err
	}
	return v.reply.render(auditRecordView(v, auditLogLink(v), detail, nil))
}

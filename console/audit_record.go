package console

import "github.com/patchbay-mcp/patchbay/admin/system"

func auditRecordPage(v *visit) error {
	detail, err := system.GetAuditRecord.Run(v.ctx, v.client, system.OfAuditRecord{InOrg: v.org, ID: v.r.PathValue("id")})
	if err != nil {
		return err
	}
	return v.reply.render(auditRecordView(v, auditLogLink(v), detail))
}

func installationAuditRecordPage(v *visit) error {
	detail, err := system.GetInstallationAuditRecord.Run(v.ctx, v.client, system.AuditRecordID{ID: v.r.PathValue("id")})
	if err != nil {
		return err
	}
	return v.reply.render(auditRecordView(v, auditLogLink(v), detail))
}

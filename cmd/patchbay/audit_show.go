package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/admin/system"
)

func auditShowCommand(cli *globals) *cobra.Command {
	var installation, noCapture bool
	cmd := command("show ID", "Show one record in full, with its capture", func(ctx context.Context, c *admin.Client, args []string) error {
		if installation {
			detail, err := system.GetInstallationAuditRecord.Run(ctx, c, system.AuditRecordID{ID: args[0]})
			return show(cli.out, detail, err, printAuditDetail)
		}
		record, err := readRecord(ctx, c, system.OfAuditRecord{InOrg: cli.scope.inOrg(), ID: args[0]}, !noCapture)
		return show(cli.out, record, err, printRecordWithCapture)
	})
	cmd.Flags().BoolVar(&installation, "installation", false, "the record is a sign-in, or a change that belongs to no organization")
	cmd.Flags().BoolVar(&noCapture, "no-capture", false, "leave out the capture, whose reading is recorded")
	return cmd
}

func printAuditDetail(d system.AuditDetail) {
	fields(
		"Id", d.ID.String(),
		"Time", d.At.Local().Format("2006-01-02 15:04:05.000000 MST"),
		"Organization", d.Org,
		"Workspace", d.Workspace,
		"Who", d.Who(),
		"Actor", flagged(d.Actor != d.Who(), d.Actor),
		"Person", flagged(d.Person != d.Who(), d.Person),
		"Via", d.Via,
		"Method", d.Method,
		"Server", d.Server,
		"What", d.Name,
		"Outcome", string(d.Outcome),
		"Reason", d.Reason,
		"Took", took(d.AuditRecord),
		"Size", flagged(d.BytesIn+d.BytesOut > 0, fmt.Sprintf("%d bytes in, %d out", d.BytesIn, d.BytesOut)),
	)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/admin/system"
	"github.com/patchbay-mcp/patchbay/internal/units"
	"github.com/patchbay-mcp/patchbay/workspace"
)

func auditCommand(cli *globals) *cobra.Command {
	var (
		in                           system.AuditInput
		calls, changes, installation bool
	)
	cmd := command("audit", "Show the latest calls and changes: who, what, and how it went", func(ctx context.Context, c *admin.Client, _ []string) error {
		in.InOrg = cli.scope.inOrg()
		in.Kind = flagged(calls && !changes, "calls") + flagged(changes && !calls, "changes")
		var records []workspace.AuditRecord
		var err error
		if installation {
			records, err = system.ListInstallationAudit.Run(ctx, c, in.AuditFilter)
		} else {
			records, err = system.ListAudit.Run(ctx, c, in)
		}
		return show(cli.out, records, err, func(records []workspace.AuditRecord) {
			if len(records) == in.Limit {
				cli.out.note("The latest %d; --limit shows more.", in.Limit)
			}
			slices.Reverse(records) // The newest record ends up next to the prompt.
			table("Nothing was recorded.", auditHeader, auditRow)(records)
		})
	})
	flags := cmd.Flags()
	flags.StringVar(&in.Server, "server", "", "only calls to this `SERVER`")
	flags.StringVar(&in.Actor, "actor", "", "only what a key's `ID`, a person's email address or operator did")
	flags.BoolVar(&calls, "calls", false, "only calls")
	flags.BoolVar(&changes, "changes", false, "only changes")
	flags.BoolVar(&installation, "installation", false, "sign-ins, and the changes that belong to no organization")
	flags.StringVar(&in.Search, "search", "", "only records with this `TEXT` in their name, server, workspace, person or key's name")
	flags.StringVar(&in.Outcome, "outcome", "", fmt.Sprintf("only calls with this `OUTCOME`: %s", workspace.Outcomes))
	flags.Func("since", "only calls since a `TIME`, such as 2h (ago) or 2027-01-31T09:00:00Z", moment(&in.Since))
	flags.Func("before", "only calls before a `TIME`", moment(&in.Before))
	flags.IntVarP(&in.Limit, "limit", "n", system.DefaultAuditLimit, "the most records to show")
	cmd.AddCommand(auditShowCommand(cli))
	return workspaceFlag(cmd, &in.Workspace, "")
}

const auditHeader = "TIME,WORKSPACE,WHO,VIA,WHAT,OUTCOME,TOOK,IN,OUT,ID,"

func auditRow(r workspace.AuditRecord) []string {
	return []string{when(r.At), r.Workspace, r.Who(), r.Via, r.Name, string(r.Outcome), took(r), fmt.Sprint(r.BytesIn), fmt.Sprint(r.BytesOut), r.ID.String(), r.Reason}
}

func took(r workspace.AuditRecord) string { return fmt.Sprintf("%.1fms", float64(r.Micros)/1000) }

func moment(into *time.Time) func(string) error {
	return func(text string) (err error) {
		if ago, err := units.ParseDuration(text); err == nil {
			*into = time.Now().Add(-ago)
			return nil
		}
		for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
			*into, err = time.ParseInLocation(layout, text, time.Local)
			if err == nil {
				return nil
			}
		}
		return errors.New("write it as 2h, 2027-01-31 or 2027-01-31T09:00:00Z")
	}
}

package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/admin/controls"
	"github.com/patchbay-mcp/patchbay/workspace"
)

func untrustedCommand(cli *globals) *cobra.Command {
	var ws string
	list := command("list", "List the callers that have read outside content", func(ctx context.Context, c *admin.Client, _ []string) error {
		exposures, err := controls.ListExposures.Run(ctx, c, cli.scope.inWorkspace(ws))
		return show(cli.out, exposures, err, table("No caller is known to have read outside content.", "ID,NAME,RESULTS,LAST READ,FORGOTTEN", func(e controls.Exposure) []string {
			return []string{e.Actor, e.Name, strconv.Itoa(e.Results), when(e.LastRead), when(e.ExpiresAt)}
		}))
	})
	forget := command("forget CALLER", "Forget what a caller has read, once its conversations have ended", func(ctx context.Context, c *admin.Client, args []string) error {
		forgotten, err := controls.ForgetExposure.Run(ctx, c, controls.OfExposure{InWorkspace: cli.scope.inWorkspace(ws), Caller: args[0]})
		return confirm(cli.out, forgotten, err, "Forgot what %s has read.", forgotten.Name)
	})
	return group("untrusted", "See who has read outside content", workspaceFlag(list, &ws, workspace.Default), workspaceFlag(forget, &ws, workspace.Default))
}

// showSteerings says why the guard against untrusted content holds a call.
func showSteerings(steerings []workspace.Steering) {
	for _, s := range steerings {
		say("")
		fields("Argument", s.Argument, "Value", workspace.Sanitize(s.Value), "Held because", s.Reason, "Result of", s.Source, "Read", when(s.ReadAt), "Its words", s.Excerpt)
	}
}

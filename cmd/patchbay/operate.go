package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/crypto"
)

func (a *app) orgs() *cobra.Command {
	return group("org", "Make organizations, which share nothing",
		a.command("create NAME", "Create an organization, with a default workspace", func(ctx context.Context, c *admin.Client, args []string) error {
			org, err := admin.CreateOrg.Run(ctx, c, admin.CreateOrgInput{Body: admin.Named{Name: args[0]}})
			return confirm(a, org, err, "Created organization %s. Work in it by adding --org %[1]s to a command.", org.Name)
		}),
		a.command("list", "List the organizations", func(ctx context.Context, c *admin.Client, _ []string) error {
			orgs, err := admin.ListOrgs.Run(ctx, c, admin.None{})
			return show(a, orgs, err, table("There are no organizations. `patchbay org create NAME` makes one.", "NAME,CREATED",
				func(o admin.Org) []string { return []string{o.Name, when(o.CreatedAt)} }))
		}),
		a.command("remove ORG", "Remove an organization that has no servers", func(ctx context.Context, c *admin.Client, args []string) error {
			done, err := admin.RemoveOrg.Run(ctx, c, admin.InOrg{Org: args[0]})
			return confirm(a, done, err, "Removed organization %s.", args[0])
		}),
		a.plan())
}

func (a *app) network() *cobra.Command {
	return group("network", "Open private addresses to outbound connections",
		a.command("allow HOST_OR_CIDR", "Let the gateway connect to a private host or range", func(ctx context.Context, c *admin.Client, args []string) error {
			allowed, err := admin.AllowAddress.Run(ctx, c, admin.AllowInput{Body: admin.Address{Address: args[0]}})
			return confirm(a, allowed, err, "Allowed %s.", allowed.Address)
		}),
		a.command("list", "List the allowed hosts and ranges", func(ctx context.Context, c *admin.Client, _ []string) error {
			allowed, err := admin.ListAddresses.Run(ctx, c, admin.None{})
			return show(a, allowed, err, table("No private address is allowed, other than the URLs that the operator added.", "ALLOWED",
				func(a admin.Address) []string { return []string{a.Address} }))
		}),
		a.command("remove HOST_OR_CIDR", "Close a host or range again", func(ctx context.Context, c *admin.Client, args []string) error {
			done, err := admin.RemoveAddress.Run(ctx, c, admin.OfAddress{Address: args[0]})
			return confirm(a, done, err, "Removed %s.", args[0])
		}))
}

func (a *app) ca() *cobra.Command {
	showCAs := table("Only the system's certificate authorities are trusted.", "ID,SUBJECT,EXPIRES",
		func(ca admin.CA) []string { return []string{ca.ID, ca.Subject, when(ca.ExpiresAt)} })
	return group("ca", "Trust private certificate authorities",
		a.command("add FILE", "Trust the certificates in a PEM or DER file", func(ctx context.Context, c *admin.Client, args []string) (err error) {
			var in admin.AddCAsInput
			if in.Body.File, err = os.ReadFile(args[0]); err != nil {
				return err
			}
			added, err := admin.AddCAs.Run(ctx, c, in)
			return show(a, added, err, showCAs)
		}),
		a.command("list", "List the private authorities", func(ctx context.Context, c *admin.Client, _ []string) error {
			cas, err := admin.ListCAs.Run(ctx, c, admin.None{})
			return show(a, cas, err, showCAs)
		}),
		a.command("remove ID", "Stop trusting an authority", func(ctx context.Context, c *admin.Client, args []string) error {
			done, err := admin.RemoveCA.Run(ctx, c, admin.OfCA{ID: args[0]})
			return confirm(a, done, err, "Removed %s.", args[0])
		}))
}

func (a *app) secrets() *cobra.Command {
	var (
		in      admin.RotateInput
		keyFile = secret{name: "new-key-file"}
	)
	rotate := a.command("rotate", "Seal everything again under new keys", func(ctx context.Context, c *admin.Client, _ []string) (err error) {
		if in.Body.NewMasterKey, err = keyFile.read(); err != nil {
			return err
		}
		rotation, err := admin.RotateSecrets.Run(ctx, c, in)
		return show(a, rotation, err, func(r admin.Rotation) {
			say("Sealed %s under new data keys.", count(r.Resealed, "value"))
			if r.Master {
				say("The master key is new too: back it up, and update %s wherever that is set.", crypto.MasterVariable)
				say("Earlier backups need the old key. If that was master.key, it is now beside it as master.key.until-TIME.")
			}
		})
	})
	rotate.Flags().BoolVar(&in.Body.Master, "master", false, "replace the master key too")
	rotate.Flags().StringVar(&keyFile.file, "new-key-file", "", "take the new master key from a `FILE` instead of generating it")
	return group("secrets", "Rotate the keys that seal stored settings", rotate)
}

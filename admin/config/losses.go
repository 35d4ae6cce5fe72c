package config

import (
	"context"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/gateway/oauth"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
	"github.com/patchbay-mcp/patchbay/internal/xstrings"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// losses finds what a file's changes delete that no diff shows.
type losses struct {
	findingStore *workspace.FindingStore
	keyStore     *workspace.KeyStore
	peopleStore  *workspace.PeopleStore
	serverStore  *workspace.ServerStore
}

func newLosses(p *admin.Parts) *losses {
	return &losses{findingStore: p.Store.Findings, keyStore: p.Store.Keys, peopleStore: p.Store.People, serverStore: p.Store.Servers}
}

// note fills in each change's Destroys. It must run before the changes are made.
func (l *losses) note(ctx context.Context, changes []ConfigChange, before workspace.Setup, planned map[string]*plannedServer) (err error) {
	storedServers := map[string]workspace.Server{}
	for _, s := range before.Servers {
		storedServers[s.Name] = s
	}
	storedWorkspaces := map[string]workspace.WorkspaceSetup{}
	for _, w := range before.Workspaces {
		storedWorkspaces[w.Name] = w
	}
	for i := range changes {
		c := &changes[i]
		switch c.Action + " " + c.Kind {
		case "change server":
			c.Destroys, err = l.ofServer(ctx, storedServers[c.Name], planned[strings.ToLower(c.Name)].Config)
		case "remove server":
			c.Destroys, err = l.ofServer(ctx, storedServers[c.Name], workspace.Config{})
			c.Destroys = append(c.Destroys, "its stored settings and secrets")
		case "remove workspace":
			c.Destroys, err = l.ofWorkspace(ctx, storedWorkspaces[c.Name])
		case "remove grant":
			c.Destroys = lostWithGrant(storedWorkspaces[c.Workspace], c.Name)
		case "remove flow":
			c.Destroys = []string{"its earlier versions, and what its agents remember"}
		case "remove variable":
			c.Destroys = []string{"its stored value"}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ofServer takes the zero config for a server that is removed.
func (l *losses) ofServer(ctx context.Context, server workspace.Server, next workspace.Config) ([]string, error) {
	if personal := server.Config.Personal; personal != nil {
		if next.Personal != nil && next.Personal.Epoch == personal.Epoch {
			return nil, nil
		}
		emails, err := l.serverStore.ConnectedPeople(ctx, server)
		return counted("personal credential", emails), err
	}
	removed := next.Connector == nil && next.Command == nil && next.Remote == nil
	if !removed && server.Config.SameAccount(next) {
		return nil, nil
	}
	state, err := l.findingStore.Credential(ctx, server)
	if err != nil || !oauth.HoldsSignIn(state) {
		return nil, err
	}
	return []string{"its OAuth sign-in"}, nil
}

func (l *losses) ofWorkspace(ctx context.Context, w workspace.WorkspaceSetup) ([]string, error) {
	keys, err := l.keyStore.OfWorkspace(ctx, w.Workspace)
	if err != nil {
		return nil, err
	}
	members, err := l.peopleStore.WorkspaceRoles(ctx, w.Workspace)
	if err != nil {
		return nil, err
	}
	lost := slices.Concat(
		counted("key", xslices.Map(keys, workspace.Key.Label)),
		counted("membership", xslices.Map(members, func(m workspace.Membership) string { return m.Email })),
		counted("grant", xslices.Map(w.Grants, func(g workspace.Grant) string { return g.Server })),
		counted("variable", xslices.Map(w.Variables, func(v workspace.Variable) string { return v.Name })),
		counted("flow", xslices.Map(w.Flows, func(f workspace.Flow) string { return f.Name })),
	)
	if w.OutsideCheck != nil {
		lost = append(lost, "its outside check")
	}
	if len(w.Flows) > 0 {
		lost = append(lost, "its runs, and what its agents remember")
	}
	return lost, nil
}

func lostWithGrant(w workspace.WorkspaceSetup, server string) (lost []string) {
	for _, g := range w.Grants {
		if !strings.EqualFold(g.Server, server) {
			continue
		}
		lost = counted("rule", xslices.Map(g.Rules, func(r workspace.StoredRule) string { return r.Name }))
		lost = append(lost, counted("tool setting", g.ToolSettings.Tools())...)
		if g.Pinned {
			lost = append(lost, "the tool definitions that were accepted for its pin")
		}
	}
	return lost
}

// counted returns one loss, such as "2 keys (ci, laptop)", or none if there are no names.
func counted(noun string, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	return []string{english.Plural(len(names), noun, "") + " (" + xstrings.Some(names, 5) + ")"}
}

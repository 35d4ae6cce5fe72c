package workspaces

import (
	"context"
	"errors"
	"net/http"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/admin/servers"
	"github.com/patchbay-mcp/patchbay/auth"
	"github.com/patchbay-mcp/patchbay/flow"
	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/report"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Grants enables servers in workspaces, and filters what they offer there.
type Grants struct {
	grantStore  *workspace.GrantStore
	serverStore *workspace.ServerStore
	callers     *admin.Callers
	dependents  *servers.Dependents
	find        *admin.Finder
	knownTools  *servers.KnownTools
	workspaces  *Workspaces
}

func newGrants(p *admin.Parts) *Grants {
	return &Grants{
		grantStore:  p.Store.Grants,
		serverStore: p.Store.Servers,
		callers:     admin.NewCallers(p),
		dependents:  servers.NewDependents(p),
		find:        admin.NewFinder(p),
		knownTools:  servers.NewKnownTools(p),
		workspaces:  newWorkspaces(p),
	}
}

var grantsOperations admin.Group[*Grants]

// These are the operations of Grants.
var (
	Enable = admin.Define(&grantsOperations, (*Grants).enable, admin.Route{
		ID: "enable-a-server", Summary: "Enable a server",
		Access: auth.Owners, Method: http.MethodPut, Path: admin.GrantPath,
		Traits: admin.Recorded,
	})
	Disable = admin.Define(&grantsOperations, (*Grants).disable, admin.Route{
		ID: "disable-a-server", Summary: "Disable a server",
		Access: auth.Owners, Method: http.MethodDelete, Path: admin.GrantPath,
		Traits: admin.Recorded,
	})
	EditFilter = admin.Define(&grantsOperations, (*Grants).editFilter, admin.Route{
		ID: "edit-a-grants-filter", Summary: "Edit a grant's filter",
		Access: auth.Owners, Method: http.MethodPut, Path: admin.GrantPath + "/filter",
		Traits: admin.Recorded,
	})
	ListChoices = admin.Define(&grantsOperations, (*Grants).listChoices, admin.Route{
		ID: "list-a-granted-servers-tools", Summary: "List a granted server's tools",
		Access: auth.Admins, Method: http.MethodGet, Path: admin.GrantPath + "/tools",
		Traits: admin.Slow,
	})
	SelectTools = admin.Define(&grantsOperations, (*Grants).selectTools, admin.Route{
		ID: "narrow-a-grant", Summary: "Narrow a grant",
		Access: auth.Admins, Method: http.MethodPut, Path: admin.GrantPath + "/selection",
		Traits: admin.Recorded,
	})
)

// Grant is what a workspace gets of a server, and what that comes to.
type Grant struct {
	Server      string           `json:"server"`
	Filter      workspace.Filter `json:"filter" doc:"Set by an owner."`
	Selection   workspace.Filter `json:"selection,omitzero" doc:"Set by a workspace's admin, within the filter."`
	Revision    int64            `json:"revision"`
	Listed      bool             `json:"listed" doc:"Whether the server has ever listed what it offers."`
	Tools       int              `json:"tools" doc:"How many the grant admits, apart from app-only ones."`
	Bytes       int              `json:"bytes" doc:"The size of their definitions."`
	AppOnly     int              `json:"app_only,omitzero" doc:"How many it admits that only an app's page calls."`
	SharedNames []string         `json:"shared_names,omitempty" doc:"Tools that its app's pages cannot call, because another app in the workspace has the same names."`
	Unmatched   []string         `json:"unmatched,omitempty" doc:"Patterns that admit nothing."`
	Rules       int              `json:"rules,omitzero" doc:"How many."`
	Pinned      bool             `json:"pinned,omitzero"`
	Withheld    int              `json:"withheld,omitzero" doc:"How many tools wait to be accepted."`
	Problem     string           `json:"problem,omitzero"`
	Disabled    bool             `json:"disabled,omitzero" doc:"It admits nothing, and keeps its controls until it is enabled again."`
	Breaks      []flow.Break     `json:"breaks,omitempty" doc:"Given by a change: the flows that it breaks."`

	ToolSettings workspace.SettingsByTool `json:"tool_settings,omitempty" doc:"By the server's own name for each tool."`
	ToolProblems []string                 `json:"tool_problems,omitempty" doc:"Where those no longer fit the server's tools."`
}

// describeSettings returns what is stored of a grant, without what that comes to.
func describeSettings(g workspace.Grant) Grant {
	return Grant{
		Server:    g.Server,
		Filter:    g.Filter,
		Selection: g.Selection,
		Revision:  g.Revision,
		Rules:     len(g.Rules),
		Pinned:    g.Pinned,
		Disabled:  g.Disabled,

		ToolSettings: g.ToolSettings,
	}
}

// EnableInput edits a grant's filter, or its selection.
type EnableInput struct {
	admin.OfGrant
	Revision int64 `query:"revision" doc:"The grant's revision that the change is based on; another is a conflict. -1 stands for no grant."`
	Body     workspace.FilterEdit
}

// DisableInput names the grant to disable.
type DisableInput struct {
	admin.OfGrant
	Forget bool `query:"forget" doc:"Also delete its filter, selection, rules, pins and tool settings. It may be disabled already."`
}

// AuditTarget says so if the grant is deleted too.
func (in DisableInput) AuditTarget() string {
	if in.Forget {
		return "and forget its grant"
	}
	return ""
}

// findSides returns the workspace and the server of a grant that may not exist yet.
func (s *Grants) findSides(ctx context.Context, in admin.OfGrant) (w workspace.Workspace, server workspace.Server, err error) {
	w, err = s.find.Workspace(ctx, in.InWorkspace)
	if err != nil {
		return w, server, err
	}
	server, err = s.serverStore.Find(ctx, w.Org, in.Server)
	if err != nil {
		return w, server, err
	}
	return w, server, server.CheckOwnable()
}

func (s *Grants) enable(ctx context.Context, in *EnableInput) (Grant, error) {
	w, server, err := s.findSides(ctx, in.OfGrant)
	if err != nil {
		return Grant{}, err
	}
	grant := workspace.Grant{WorkspaceID: w.ID, ServerID: server.ID, Revision: in.Revision}
	before, err := s.grantStore.Find(ctx, w, server.Name)
	if err != nil && !errors.Is(err, workspace.ErrNotFound) {
		return Grant{}, err
	}
	in.Body, err = s.knownTools.OwnFilter(ctx, server, before, in.Body, before.Filter)
	if err != nil {
		return Grant{}, err
	}
	breaks := servers.Noted(s.dependents.OfChange(ctx, w, servers.WorkspaceChange{Filter: in.edit()}))
	if err := s.grantStore.Enable(ctx, grant, in.Body); err != nil {
		return Grant{}, err
	}
	noteEnabling(admin.ChangeOf(ctx), before, in.Body)
	return s.describeChanged(ctx, in.InWorkspace, server.Name, breaks)
}

func (in EnableInput) edit() *servers.GrantEdit {
	return &servers.GrantEdit{Server: in.Server, Edit: in.Body}
}

func (s *Grants) describeChanged(ctx context.Context, in admin.InWorkspace, server string, breaks []flow.Break) (Grant, error) {
	described, err := s.workspaces.describeGrant(ctx, in, server)
	described.Breaks = breaks
	return described, err
}

func (s *Grants) editFilter(ctx context.Context, in *EnableInput) (Grant, error) {
	return s.edit(ctx, in, servers.WorkspaceChange{Filter: in.edit()}, s.grantStore.EditFilter)
}

func (s *Grants) selectTools(ctx context.Context, in *EnableInput) (Grant, error) {
	return s.edit(ctx, in, servers.WorkspaceChange{Selection: in.edit()}, s.grantStore.Select)
}

// edit looks for the grant and not the server, so an admin learns nothing of the servers that their workspace lacks.
func (s *Grants) edit(ctx context.Context, in *EnableInput, change servers.WorkspaceChange, save func(context.Context, workspace.Grant, workspace.FilterEdit) error) (Grant, error) {
	grant, server, err := s.find.Grant(ctx, in.OfGrant)
	if err != nil {
		return Grant{}, err
	}
	what, before := "filter", grant.Filter
	if change.Selection != nil {
		what, before = "selection", grant.Selection
	}
	in.Body, err = s.knownTools.OwnFilter(ctx, server, grant, in.Body, before)
	if err != nil {
		return Grant{}, err
	}
	w, err := s.find.Workspace(ctx, in.InWorkspace)
	if err != nil {
		return Grant{}, err
	}
	breaks := servers.Noted(s.dependents.OfChange(ctx, w, change))
	grant.Revision = in.Revision
	if err := save(ctx, grant, in.Body); err != nil {
		return Grant{}, err
	}
	noteFilter(admin.ChangeOf(ctx), what, before, in.Body)
	return s.describeChanged(ctx, in.InWorkspace, grant.Server, breaks)
}

func (s *Grants) listChoices(ctx context.Context, in *admin.OfGrant) ([]listing.Choice, error) {
	grant, server, err := s.find.Grant(ctx, *in)
	if err != nil {
		return nil, err
	}
	// The workspace has no list of a disabled server, and each person has their own of a personal one.
	if grant.Disabled || server.Unconnected() {
		known, err := s.knownTools.Of(ctx, server)
		return listing.KnownChoices(grant, known), err
	}
	caller, err := s.callers.For(ctx, in.InWorkspace)
	if err != nil {
		return nil, err
	}
	return report.Choices(ctx, caller.Only(in.Server))
}

func (s *Grants) disable(ctx context.Context, in *DisableInput) (servers.Removed, error) {
	w, server, err := s.findSides(ctx, in.OfGrant)
	if err != nil {
		return servers.Removed{}, err
	}
	breaks := servers.Noted(s.dependents.OfChange(ctx, w, servers.WorkspaceChange{Disable: server.Name}))
	if in.Forget {
		return servers.RemovedUnless(s.grantStore.Forget(ctx, w, server), breaks)
	}
	return servers.RemovedUnless(s.grantStore.Disable(ctx, w, server), breaks)
}

package workspaces

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/admin/controls"
	"github.com/patchbay-mcp/patchbay/auth"
	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/report"
	"github.com/patchbay-mcp/patchbay/gateway/storage"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
	"github.com/patchbay-mcp/patchbay/workspace"
	"github.com/patchbay-mcp/patchbay/workspace/files"
	"github.com/patchbay-mcp/patchbay/workspace/option"
)

// Workspaces creates, shows and removes workspaces, and sets their options.
type Workspaces struct {
	findingStore   *workspace.FindingStore
	grantStore     *workspace.GrantStore
	serverStore    *workspace.ServerStore
	workspaceStore *workspace.WorkspaceStore
	callers        *admin.Callers
	files          *files.Store
	find           *admin.Finder
	leftovers      *storage.Leftovers
	reviewer       *controls.Reviewer
}

func newWorkspaces(p *admin.Parts) *Workspaces {
	return &Workspaces{
		findingStore:   p.Store.Findings,
		grantStore:     p.Store.Grants,
		serverStore:    p.Store.Servers,
		workspaceStore: p.Store.Workspaces,
		callers:        admin.NewCallers(p),
		files:          p.Files,
		find:           admin.NewFinder(p),
		leftovers:      p.Gateway.Leftovers,
		reviewer:       controls.NewReviewer(p),
	}
}

var workspacesOperations admin.Group[*Workspaces]

// These are the operations of Workspaces.
var (
	ListWorkspaces = admin.Define(&workspacesOperations, (*Workspaces).list, admin.Route{
		ID: "list-workspaces", Summary: "List workspaces",
		Access: auth.OrgPeople, Method: http.MethodGet, Path: admin.OrgPath + "/workspaces",
	})
	CreateWorkspace = admin.Define(&workspacesOperations, (*Workspaces).create, admin.Route{
		ID: "create-a-workspace", Summary: "Create a workspace",
		Access: auth.Owners, Method: http.MethodPost, Path: admin.OrgPath + "/workspaces",
		Traits: admin.Recorded | admin.Grows,
	})
	GetWorkspace = admin.Define(&workspacesOperations, (*Workspaces).get, admin.Route{
		ID: "get-a-workspace", Summary: "Get a workspace",
		Access: auth.Members, Method: http.MethodGet, Path: admin.WorkspacePath,
	})
	RemoveWorkspace = admin.Define(&workspacesOperations, (*Workspaces).remove, admin.Route{
		ID: "remove-a-workspace", Summary: "Remove a workspace",
		Access: auth.Owners, Method: http.MethodDelete, Path: admin.WorkspacePath,
		Traits: admin.Recorded,
	})
	SetOptions = admin.Define(&workspacesOperations, (*Workspaces).setOptions, admin.Route{
		ID: "set-a-workspaces-options", Summary: "Set a workspace's options",
		Access: auth.Admins, Method: http.MethodPut, Path: admin.WorkspacePath + "/options",
		Traits: admin.Recorded,
	})
)

// Workspace is a workspace and its grants.
type Workspace struct {
	Name      string            `json:"name"`
	Servers   []string          `json:"servers" doc:"Those that are enabled."`
	Options   workspace.Options `json:"options,omitzero" doc:"Left out of lists, as is their revision."`
	Revision  int64             `json:"revision,omitzero"`
	Grants    []Grant           `json:"grants,omitempty" doc:"The enabled ones. Left out of lists."`
	Disabled  []Grant           `json:"disabled,omitempty" doc:"The grants that are disabled. Left out of lists."`
	Flows     FlowTools         `json:"flows,omitzero" doc:"Left out of lists."`
	CreatedAt time.Time         `json:"created_at"`
}

// FlowTools are the tools that a workspace's flows offer.
type FlowTools struct {
	Tools []string `json:"tools"`
	Bytes int      `json:"bytes" doc:"The size of their definitions."`
}

// Grant finds the grant of a server, enabled or not.
func (w Workspace) Grant(server string) (Grant, bool) {
	for _, grant := range slices.Concat(w.Grants, w.Disabled) {
		if grant.Server == server {
			return grant, true
		}
	}
	return Grant{}, false
}

// CreateWorkspaceInput names the new workspace.
type CreateWorkspaceInput struct {
	admin.InOrg
	Body admin.Named
}

// AuditTarget names the new workspace.
func (in CreateWorkspaceInput) AuditTarget() string { return in.Body.Name }

func (s *Workspaces) list(ctx context.Context, in *admin.InOrg) ([]Workspace, error) {
	org, err := s.find.Org(ctx, *in)
	if err != nil {
		return nil, err
	}
	placements, err := s.grantStore.Placements(ctx, org)
	if err != nil {
		return nil, err
	}
	servers := map[string][]string{}
	for _, p := range placements {
		servers[p.Workspace] = append(servers[p.Workspace], p.Server)
	}
	stored, err := s.workspaceStore.List(ctx, org)
	if err != nil {
		return nil, err
	}
	actor := auth.ActorOf(ctx)
	stored = slices.DeleteFunc(stored, func(w workspace.Workspace) bool { return actor.Role(org.Name, w.Name) == workspace.NoRole })
	return xslices.Map(stored, func(w workspace.Workspace) Workspace {
		return Workspace{Name: w.Name, Servers: servers[w.Name], CreatedAt: w.CreatedAt}
	}), nil
}

func (s *Workspaces) get(ctx context.Context, in *admin.InWorkspace) (Workspace, error) {
	caller, err := s.callers.For(ctx, *in)
	if err != nil {
		return Workspace{}, err
	}
	reaches, err := report.Grants(caller)
	if err != nil {
		return Workspace{}, err
	}
	w := Workspace{Name: caller.Workspace().Name, CreatedAt: caller.Workspace().CreatedAt}
	w.Options, w.Revision, err = s.workspaceStore.Options(ctx, caller.Workspace())
	if err != nil {
		return Workspace{}, err
	}
	w.Flows.Tools, w.Flows.Bytes, err = report.FlowTools(caller)
	if err != nil {
		return Workspace{}, err
	}
	isOwner := auth.ActorOf(ctx).May(auth.Owners, in.Place()) == nil
	for _, r := range reaches {
		// The reason can quote the server's log, which is for owners only.
		if r.Problem.Reason != "" && !isOwner {
			r.Problem.Reason = "it is not working; an owner can see why"
		}
		grant, err := s.describeReach(ctx, r)
		if err != nil {
			return Workspace{}, err
		}
		grant.Problem, err = s.reviewer.WithRuleProblems(ctx, caller.Workspace().Org, r.Grant, grant.Problem)
		if err != nil {
			return Workspace{}, err
		}
		w.Servers = append(w.Servers, r.Server)
		w.Grants = append(w.Grants, grant)
	}
	disabled, err := s.grantStore.Disabled(ctx, caller.Workspace())
	w.Disabled = xslices.Map(disabled, describeSettings)
	return w, err
}

func (s *Workspaces) create(ctx context.Context, in *CreateWorkspaceInput) (Workspace, error) {
	org, err := s.find.Org(ctx, in.InOrg)
	if err != nil {
		return Workspace{}, err
	}
	w, err := s.workspaceStore.Create(ctx, org, in.Body.Name)
	return Workspace{Name: w.Name, CreatedAt: w.CreatedAt}, workspace.InField("name", err)
}

// RemoveWorkspaceInput names the workspace to remove.
type RemoveWorkspaceInput struct {
	admin.InWorkspace
	WithFiles bool `query:"with_files" doc:"Needed if it has files."`
}

func (s *Workspaces) remove(ctx context.Context, in *RemoveWorkspaceInput) (admin.Done, error) {
	w, err := s.find.Workspace(ctx, in.InWorkspace)
	if err != nil {
		return admin.DoneUnless(err)
	}
	if !in.WithFiles {
		if err := CheckNoFiles(ctx, s.files, w, "add --with-files to delete them too"); err != nil {
			return admin.DoneUnless(err)
		}
	}
	if err := s.workspaceStore.Remove(ctx, w); err != nil {
		return admin.DoneUnless(err)
	}
	err = s.leftovers.Remove(context.WithoutCancel(ctx), w)
	return admin.DoneUnless(err)
}

// OptionsInput edits a workspace's options. Only owners can change the restricted ones.
type OptionsInput struct {
	admin.InWorkspace
	Revision int64 `query:"revision" doc:"The workspace's revision that the change is based on; another is a conflict."`
	Body     OptionsEdit
}

// OptionsEdit is a change to a workspace's options. What it leaves out keeps its value.
type OptionsEdit struct {
	Options option.Values `json:",embed"`
}

// TransformSchema describes the options. A null one counts as left out.
func (OptionsEdit) TransformSchema(_ huma.Registry, schema *huma.Schema) *huma.Schema {
	new(workspace.Options).List().Describe(schema)
	for _, property := range schema.Properties {
		property.Nullable = true
	}
	return schema
}

func (s *Workspaces) setOptions(ctx context.Context, in *OptionsInput) (Workspace, error) {
	w, err := s.find.Workspace(ctx, in.InWorkspace)
	if err != nil {
		return Workspace{}, err
	}
	before, revision, err := s.workspaceStore.Options(ctx, w)
	if err != nil {
		return Workspace{}, err
	}
	wanted := before
	if err := wanted.Apply(in.Body.Options); err != nil {
		return Workspace{}, err
	}
	if !wanted.List().Restricted().Values().Equal(before.List().Restricted().Values()) {
		if err := auth.ActorOf(ctx).May(auth.Owners, in.Place()); err != nil {
			return Workspace{}, err
		}
	}
	if err := s.workspaceStore.SetOptions(ctx, w, wanted, cmp.Or(in.Revision, revision)); err != nil {
		return Workspace{}, err
	}
	admin.CompareFields(admin.ChangeOf(ctx), before.List().Values(), wanted.List().Values(), "the default")
	return s.get(ctx, &in.InWorkspace)
}

// describeReach counts a personal server's real tools, even for someone who has not connected and so sees none of them.
func (s *Workspaces) describeReach(ctx context.Context, r report.Reach) (Grant, error) {
	g := describeSettings(r.Grant)
	g.Listed = r.Listed
	g.Tools = r.Tools
	g.Bytes = r.Bytes
	g.AppOnly = r.AppOnly
	g.SharedNames = r.SharedNames
	g.Unmatched = r.Unmatched
	g.Withheld = r.Withheld
	g.Problem = r.Problem.Reason
	if !r.Hidden && len(r.Grant.ToolSettings) == 0 {
		return g, nil
	}
	server, err := s.serverStore.ByID(ctx, r.Grant.ServerID)
	if err != nil {
		return g, err
	}
	known, err := s.findingStore.KnownTools(ctx, server)
	if err != nil || known == nil {
		return g, err
	}
	g.ToolProblems = listing.SettingsProblems(r.Grant, known)
	if !r.Hidden {
		return g, nil
	}
	pins, err := s.grantStore.Pins(ctx, server, r.Grant.WorkspaceID)
	if err != nil {
		return g, err
	}
	g.Tools, g.Bytes = 0, 0
	for _, definition := range listing.Admitted(r.Grant, known, pins) {
		g.Tools++
		g.Bytes += len(definition)
	}
	return g, nil
}

// describeGrant returns one server's grant as the overview of its workspace shows it.
func (s *Workspaces) describeGrant(ctx context.Context, in admin.InWorkspace, server string) (Grant, error) {
	described, err := s.get(ctx, &in)
	if grant, found := described.Grant(server); found {
		return grant, nil
	}
	return Grant{Server: server}, err
}

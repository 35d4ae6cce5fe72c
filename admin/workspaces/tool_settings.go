package workspaces

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/admin/servers"
	"github.com/patchbay-mcp/patchbay/auth"
	"github.com/patchbay-mcp/patchbay/flow"
	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// ToolSettings renames and describes a grant's tools, corrects their hints, and fixes or hides their arguments.
type ToolSettings struct {
	grantStore *workspace.GrantStore
	dependents *servers.Dependents
	find       *admin.Finder
	pins       *Pins
}

func newToolSettings(p *admin.Parts) *ToolSettings {
	return &ToolSettings{
		grantStore: p.Store.Grants,
		dependents: servers.NewDependents(p),
		find:       admin.NewFinder(p),
		pins:       newPins(p),
	}
}

var toolSettingsOperations admin.Group[*ToolSettings]

// These are the operations of ToolSettings.
var (
	GetToolSettings = admin.Define(&toolSettingsOperations, (*ToolSettings).get, admin.Route{
		ID: "show-a-tools-settings", Summary: "Show a tool's settings",
		Access: auth.Admins, Method: http.MethodGet, Path: admin.GrantPath + "/tools/{tool}",
		Traits: admin.Slow,
	})
	EditToolSettings = admin.Define(&toolSettingsOperations, (*ToolSettings).edit, admin.Route{
		ID: "edit-a-tools-settings", Summary: "Edit a tool's settings",
		Access: auth.Owners, Method: http.MethodPut, Path: admin.GrantPath + "/tools/{tool}",
		Traits: admin.Recorded | admin.Slow,
	})
)

// OfTool names one tool of a grant.
type OfTool struct {
	admin.OfGrant
	Tool string `path:"tool" doc:"The server's own name for it, or the one that clients use."`
}

// EditToolInput is a change to a tool's settings.
type EditToolInput struct {
	OfTool
	Revision int64 `query:"revision" doc:"The grant's revision that the change is based on; another is a conflict."`
	Body     workspace.ToolEdit
}

// GrantTool is a tool's settings, and what they come to.
type GrantTool struct {
	Server   string                 `json:"server"`
	Tool     string                 `json:"tool" doc:"The server's own name for it."`
	Settings workspace.ToolSettings `json:"settings"`
	Revision int64                  `json:"revision" doc:"The grant's."`
	// Original and Adjusted are nil if the server has not listed the tool.
	Original  *ToolFacts   `json:"original,omitzero" doc:"The tool as its server lists it."`
	Adjusted  *ToolFacts   `json:"adjusted,omitzero" doc:"The tool as the workspace has it."`
	Unchecked bool         `json:"unchecked,omitzero" doc:"The server's tools are not known yet. Settings that prove not to fit will refuse calls."`
	Problem   string       `json:"problem,omitzero"`
	Breaks    []flow.Break `json:"breaks,omitempty" doc:"Given by a change: the flows that it breaks."`
}

// ToolFacts is what settings can change about a tool.
type ToolFacts struct {
	Name        string             `json:"name" doc:"With the server's prefix."`
	Description string             `json:"description"`
	Arguments   []listing.Argument `json:"arguments"`
	ReadOnly    bool               `json:"read_only"`
	Outside     bool               `json:"outside"`
	Acts        bool               `json:"acts"`
}

func factsOf(it *listing.Item) *ToolFacts {
	return &ToolFacts{it.Exposed, it.Fields.Text("description"), it.Arguments(), it.ReadOnly, it.BringsOutside, it.Acts}
}

// grantedTool is a tool with its grant, and all the tools that its server is known to have.
type grantedTool struct {
	name   string
	grant  workspace.Grant
	server workspace.Server
	known  workspace.Definitions
}

func (s *ToolSettings) load(ctx context.Context, in OfTool) (t grantedTool, err error) {
	t.grant, t.server, err = s.find.Grant(ctx, in.OfGrant)
	if err != nil {
		return t, err
	}
	t.known, err = s.pins.currentTools(ctx, in.InWorkspace, t.server)
	if err != nil {
		return t, err
	}
	t.name = listing.OwnName(t.grant, in.Tool, t.known)
	if len(t.known) > 0 && t.known[t.name] == nil && t.settings().IsZero() {
		return t, listing.NoSuchTool(t.server.Name, t.name, t.known)
	}
	return t, nil
}

func (t grantedTool) settings() workspace.ToolSettings { return t.grant.ToolSettings[t.name] }

func (t grantedTool) describe() GrantTool {
	described := GrantTool{
		Server: t.server.Name, Tool: t.name, Settings: t.settings(), Revision: t.grant.Revision,
		Unchecked: len(t.known) == 0, Problem: listing.SettingsProblem(t.grant, t.name, t.known),
	}
	if it := listing.KnownTool(t.grant, t.known, t.name); it != nil {
		described.Original = factsOf(it.Original())
		described.Adjusted = factsOf(it)
	}
	return described
}

// edited returns the tool as an edit leaves it, or why the edit is refused.
func (t grantedTool) edited(edit workspace.ToolEdit) (grantedTool, error) {
	before := t.settings()
	for _, argument := range edit.Free {
		if !slices.Contains(before.Withheld(), argument) {
			return t, workspace.InField("free", workspace.Invalid("the argument %.64q is neither fixed nor hidden", argument))
		}
	}
	t.grant.ToolSettings = t.grant.ToolSettings.With(t.name, edit.Apply(before))
	return t, servers.CheckToolSettings(t.server.Config, t.grant, t.name, t.known)
}

func (s *ToolSettings) get(ctx context.Context, in *OfTool) (GrantTool, error) {
	t, err := s.load(ctx, *in)
	if err != nil {
		return GrantTool{}, err
	}
	return t.describe(), nil
}

func (s *ToolSettings) edit(ctx context.Context, in *EditToolInput) (GrantTool, error) {
	before, err := s.load(ctx, in.OfTool)
	if err != nil {
		return GrantTool{}, err
	}
	w, err := s.find.Workspace(ctx, in.InWorkspace)
	if err != nil {
		return GrantTool{}, err
	}
	change := &servers.GrantToolEdit{Server: in.Server, Tool: before.name, Edit: in.Body}
	breaks := servers.Noted(s.dependents.OfChange(ctx, w, servers.WorkspaceChange{Tool: change}))
	after, err := s.save(ctx, before, in)
	if err != nil {
		return GrantTool{}, err
	}
	described := after.describe()
	described.Breaks = breaks
	return described, nil
}

// save applies the edit to the grant as it is stored by then.
func (s *ToolSettings) save(ctx context.Context, before grantedTool, in *EditToolInput) (after grantedTool, _ error) {
	based := before.grant
	based.Revision = in.Revision
	err := s.grantStore.EditToolSettings(ctx, based, func(stored workspace.Grant) (_ workspace.SettingsByTool, err error) {
		before.grant = stored
		after, err = before.edited(in.Body)
		return after.grant.ToolSettings, err
	})
	after.grant.Revision++
	noteToolSettings(admin.ChangeOf(ctx), before.settings(), after.settings())
	return after, err
}

// noteToolSettings leaves out the fixed values, since the audit log never quotes an argument.
func noteToolSettings(change *admin.Change, before, after workspace.ToolSettings) {
	var fixed []string
	for _, argument := range after.Fixed() {
		if was, had := before.Fix[argument]; !had || was != after.Fix[argument] {
			fixed = append(fixed, argument)
		}
	}
	if len(fixed) > 0 {
		change.Note("fixed: " + strings.Join(fixed, ", "))
	}
	if freed := before.Without(after.Fixed()).Fixed(); len(freed) > 0 {
		change.Note("no longer fixed: " + strings.Join(freed, ", "))
	}
	before.Fix, after.Fix = nil, nil
	admin.CompareFields(change, before, after, "not set")
}

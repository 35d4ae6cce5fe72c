package servers

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/auth"
	"github.com/patchbay-mcp/patchbay/flow"
	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/workspace"
)

var dependentsOperations admin.Group[*Dependents]

// These operations name the flows that a change would break, and change nothing.
var (
	PreviewChange = admin.Define(&dependentsOperations, (*Dependents).previewChange, admin.Route{
		ID: "preview-a-change-to-a-workspace", Summary: "Preview a change to a workspace",
		Access: auth.Admins, Method: http.MethodPost, Path: admin.WorkspacePath + "/change-previews",
	})
	PreviewRemoval = admin.Define(&dependentsOperations, (*Dependents).previewRemoval, admin.Route{
		ID: "preview-a-servers-removal", Summary: "Preview a server's removal",
		Access: auth.Owners, Method: http.MethodGet, Path: admin.ServerPath + "/removal-preview",
	})
)

// WorkspaceChange is what is about to be done in a workspace. Its parts are judged together.
type WorkspaceChange struct {
	RemoveFlow     string         `json:"remove_flow,omitzero"`
	DeployFlow     *NextFlow      `json:"deploy_flow,omitzero"`
	RemoveVariable string         `json:"remove_variable,omitzero"`
	Disable        string         `json:"disable,omitzero" doc:"A server."`
	Filter         *GrantEdit     `json:"filter,omitzero"`
	Selection      *GrantEdit     `json:"selection,omitzero"`
	Tool           *GrantToolEdit `json:"tool,omitzero"`
}

// NextFlow is a flow's next version.
type NextFlow struct {
	Name   string `json:"name"`
	Source string `json:"source"`
}

// GrantEdit is a change to one of a grant's two filters.
type GrantEdit struct {
	Server string               `json:"server"`
	Edit   workspace.FilterEdit `json:"edit"`
}

// PreviewChangeInput is a change that is not to be made yet.
type PreviewChangeInput struct {
	admin.InWorkspace
	Body WorkspaceChange
}

// Removed is the output of an operation that takes something from flows.
type Removed struct {
	admin.Done
	Breaks []flow.Break `json:"breaks,omitempty" doc:"The flows that relied on it."`
}

// RemovedUnless returns the output of a removal.
func RemovedUnless(err error, breaks []flow.Break) (Removed, error) {
	return Removed{admin.Done{OK: err == nil}, breaks}, err
}

// Noted returns the breaks for the result of a change. If they cannot be worked out, the change is made all the same, since it may be urgent.
func Noted(breaks []flow.Break, err error) []flow.Break {
	if err != nil {
		slog.Warn("cannot tell which flows a change breaks", "error", err)
	}
	return breaks
}

func (s *Dependents) previewChange(ctx context.Context, in *PreviewChangeInput) ([]flow.Break, error) {
	w, err := s.find.Workspace(ctx, in.InWorkspace)
	if err != nil {
		return nil, err
	}
	if err := s.checkNames(ctx, w, in); err != nil {
		return nil, err
	}
	return s.OfChange(ctx, w, in.Body)
}

// checkNames refuses a name that the workspace lacks, or a slip would read as a change that breaks nothing.
func (s *Dependents) checkNames(ctx context.Context, w workspace.Workspace, in *PreviewChangeInput) error {
	change := in.Body
	if change.RemoveFlow != "" {
		if _, err := s.flowStore.Find(ctx, w, change.RemoveFlow, 0); err != nil {
			return err
		}
	}
	if change.RemoveVariable != "" {
		variables, err := s.variableStore.List(ctx, w)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(variables, func(v workspace.Variable) bool { return v.Name == change.RemoveVariable }) {
			return workspace.Refuse(workspace.ErrNotFound, "workspace %q has no such variable", w.Name)
		}
	}
	if change.Disable != "" {
		if _, err := s.grantStore.Find(ctx, w, change.Disable); err != nil {
			return err
		}
	}
	if change.Selection != nil {
		if _, err := s.grantStore.Find(ctx, w, change.Selection.Server); err != nil {
			return err
		}
	}
	if change.Tool != nil {
		if err := s.checkToolEdit(ctx, w, change.Tool); err != nil {
			return err
		}
	}
	if change.Filter == nil {
		return nil
	}
	// A filter may be for a grant that is yet to be made. Only owners set one, and may know which servers there are.
	if err := auth.ActorOf(ctx).May(auth.Owners, in.Place()); err != nil {
		return err
	}
	_, err := s.serverStore.Find(ctx, w.Org, change.Filter.Server)
	return err
}

func (s *Dependents) previewRemoval(ctx context.Context, in *admin.OfServer) ([]flow.Break, error) {
	server, err := s.find.Server(ctx, *in)
	if err != nil {
		return nil, err
	}
	return s.OfRemoval(ctx, server)
}

// OfRemoval names the flows of all workspaces that work now, and would not without a server.
func (s *Dependents) OfRemoval(ctx context.Context, server workspace.Server) ([]flow.Break, error) {
	return s.inWorkspacesOf(ctx, server, func(o *offer) { o.disable(server.Name) })
}

// OfTools names the flows of all workspaces that work now, and would not if a server had other tools.
func (s *Dependents) OfTools(ctx context.Context, server workspace.Server, tools workspace.Definitions) ([]flow.Break, error) {
	return s.inWorkspacesOf(ctx, server, func(o *offer) {
		o.edit(server.Name, func(g *offeredGrant) { g.tools = tools })
	})
}

func (s *Dependents) inWorkspacesOf(ctx context.Context, server workspace.Server, change func(*offer)) (breaks []flow.Break, _ error) {
	grants, err := s.grantStore.OfServer(ctx, server)
	if err != nil {
		return nil, err
	}
	for _, grant := range grants {
		w, err := s.workspaceStore.ByID(ctx, grant.WorkspaceID)
		if err != nil {
			return nil, err
		}
		found, err := s.compare(ctx, w, change)
		if err != nil {
			return nil, err
		}
		breaks = append(breaks, found...)
	}
	return breaks, nil
}

// OfChange names the flows of a workspace that work now, and would not after a change.
func (s *Dependents) OfChange(ctx context.Context, w workspace.Workspace, change WorkspaceChange) ([]flow.Break, error) {
	return s.compare(ctx, w, func(o *offer) {
		maps.DeleteFunc(o.flows, func(name, _ string) bool { return strings.EqualFold(name, change.RemoveFlow) })
		if next := change.DeployFlow; next != nil {
			maps.DeleteFunc(o.flows, func(name, _ string) bool { return strings.EqualFold(name, next.Name) })
			o.flows[next.Name] = next.Source
		}
		o.variables = slices.DeleteFunc(o.variables, func(v workspace.Variable) bool { return v.Name == change.RemoveVariable })
		o.disable(change.Disable)
		if filter := change.Filter; filter != nil {
			o.edit(filter.Server, func(g *offeredGrant) {
				g.Filter = listing.OwnFilter(g.Grant, filter.Edit, g.Filter, g.tools).Apply(g.Filter)
			})
		}
		if selection := change.Selection; selection != nil {
			o.edit(selection.Server, func(g *offeredGrant) {
				g.Selection = listing.OwnFilter(g.Grant, selection.Edit, g.Selection, g.tools).Apply(g.Selection)
			})
		}
		if tool := change.Tool; tool != nil {
			o.edit(tool.Server, tool.applyTo)
		}
	})
}

// OfVersion is OfChange for a deployment. A flow's first version takes nothing away, so the others are not read for it.
func (s *Dependents) OfVersion(ctx context.Context, w workspace.Workspace, next NextFlow) ([]flow.Break, error) {
	_, err := s.flowStore.Find(ctx, w, next.Name, 0)
	if errors.Is(err, workspace.ErrNotFound) {
		return nil, nil
	}
	return s.OfChange(ctx, w, WorkspaceChange{DeployFlow: &next})
}

func (s *Dependents) compare(ctx context.Context, w workspace.Workspace, change func(*offer)) ([]flow.Break, error) {
	o, err := s.readOffer(ctx, w)
	if err != nil || len(o.flows) == 0 {
		return nil, err
	}
	before := o.planned()
	change(o)
	return flow.Breaks(before, o.planned()), nil
}

// OfPlan names the flows of a workspace that work now, and would not if it were as planned.
func (s *Dependents) OfPlan(ctx context.Context, w workspace.Workspace, planned flow.PlannedWorkspace) ([]flow.Break, error) {
	o, err := s.readOffer(ctx, w)
	if err != nil {
		return nil, err
	}
	return flow.Breaks(o.planned(), planned), nil
}

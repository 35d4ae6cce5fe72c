package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/patchbay-mcp/patchbay/gateway"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Grant is a server enabled in a workspace, and what that comes to.
type Grant struct {
	Server    string           `json:"server"`
	Filter    workspace.Filter `json:"filter" doc:"Set by an owner."`
	Selection workspace.Filter `json:"selection,omitzero" doc:"Set by a workspace's admin, within the filter."`
	Revision  int64            `json:"revision"`
	Listed    bool             `json:"listed" doc:"Whether the server has ever listed what it offers."`
	Tools     int              `json:"tools" doc:"How many the grant admits."`
	Bytes     int              `json:"bytes" doc:"The size of their definitions."`
	Unmatched []string         `json:"unmatched,omitempty" doc:"Patterns that admit nothing."`
	Rules     int              `json:"rules,omitzero" doc:"How many."`
	Pinned    bool             `json:"pinned,omitzero"`
	Withheld  int              `json:"withheld,omitzero" doc:"How many tools wait to be accepted."`
	Problem   string           `json:"problem,omitzero"`
}

// OfGrant names a server in a workspace.
type OfGrant struct {
	InWorkspace
	Server string `path:"server"`
}

// EnableInput gives a grant its filter, or its selection.
type EnableInput struct {
	OfGrant
	Revision int64 `query:"revision" doc:"The grant's revision that the change is based on; another is a conflict. -1 stands for no grant."`
	Body     workspace.Filter
}

// grantable returns the two sides of a grant that may not exist yet.
func (s *Service) grantable(ctx context.Context, in OfGrant) (w workspace.Workspace, server workspace.Server, err error) {
	if w, err = s.workspace(ctx, in.InWorkspace); err == nil {
		server, err = s.store.Server(ctx, w.Org, in.Server)
	}
	return w, server, cmp.Or(err, server.CheckOwnable())
}

func (s *Service) enable(ctx context.Context, in *EnableInput) (Grant, error) {
	w, server, err := s.grantable(ctx, in.OfGrant)
	if err != nil {
		return Grant{}, err
	}
	if err := s.store.Enable(ctx, workspace.Grant{WorkspaceID: w.ID, ServerID: server.ID, Filter: in.Body, Revision: in.Revision}); err != nil {
		return Grant{}, err
	}
	return s.describeGrant(ctx, in.InWorkspace, server.Name)
}

func (s *Service) describeGrant(ctx context.Context, in InWorkspace, server string) (Grant, error) {
	described, err := s.getWorkspace(ctx, &in)
	if i := slices.Index(described.Servers, server); i >= 0 {
		return described.Grants[i], nil
	}
	return Grant{Server: server}, err
}

// selectTools tells an admin nothing of the servers that their workspace lacks.
func (s *Service) selectTools(ctx context.Context, in *EnableInput) (Grant, error) {
	w, server, err := s.grantable(ctx, in.OfGrant)
	if w.ID != "" && (errors.Is(err, workspace.ErrNotFound) || server.FlowID != "") {
		err = workspace.NotEnabled(in.Server, w.Name)
	} else if err == nil {
		err = s.store.Select(ctx, workspace.Grant{WorkspaceID: w.ID, ServerID: server.ID, Workspace: w.Name, Server: in.Server, Selection: in.Body, Revision: in.Revision})
	}
	if err != nil {
		return Grant{}, err
	}
	return s.describeGrant(ctx, in.InWorkspace, server.Name)
}

func (s *Service) listChoices(ctx context.Context, in *OfGrant) ([]gateway.Choice, error) {
	caller, err := s.caller(ctx, in.InWorkspace)
	if err != nil {
		return nil, err
	}
	return s.gateway.Choices(ctx, caller.Only(in.Server))
}

func (s *Service) disable(ctx context.Context, in *OfGrant) (Done, error) {
	w, server, err := s.grantable(ctx, *in)
	if err != nil {
		return done(err)
	}
	return done(s.store.Disable(ctx, w, server))
}

// granted returns an existing grant and its server.
func (s *Service) granted(ctx context.Context, in OfGrant) (grant workspace.Grant, server workspace.Server, err error) {
	w, err := s.workspace(ctx, in.InWorkspace)
	if err == nil {
		grant, err = s.store.Grant(ctx, w, in.Server)
	}
	if err == nil {
		server, err = s.store.ServerByID(ctx, grant.ServerID)
	}
	return grant, server, err
}

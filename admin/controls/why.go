package controls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/auth"
	"github.com/patchbay-mcp/patchbay/gateway"
	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Explainer says what would become of a call.
type Explainer struct {
	findCaller     callerFinder
	names          *admin.Names
	serverStore    *workspace.ServerStore
	callers        *admin.Callers
	gateway        *gateway.Gateway
	liveWorkspaces *live.Workspaces
}

func newExplainer(p *admin.Parts) *Explainer {
	return &Explainer{
		findCaller:     newCallerFinder(p),
		names:          admin.NewNames(p),
		serverStore:    p.Store.Servers,
		callers:        admin.NewCallers(p),
		gateway:        p.Gateway.Calls,
		liveWorkspaces: p.Gateway.Workspaces,
	}
}

var explainerOperations admin.Group[*Explainer]

// These are the operations of Explainer.
var (
	Why = admin.Define(&explainerOperations, (*Explainer).why, admin.Route{
		ID: "explain-what-would-become-of-a-call", Summary: "Explain what would become of a call",
		Access: auth.Admins, Method: http.MethodPost, Path: admin.WorkspacePath + "/why",
		Traits: admin.Slow | admin.RawArguments,
	})
)

// WhyInput is a call to explain. It is not made.
type WhyInput struct {
	admin.InWorkspace
	Body struct {
		admin.Call
		As string `json:"as,omitzero" doc:"A person's email address, or a key's name, its id or the key itself, if not oneself."`
	}
}

func (s *Explainer) why(ctx context.Context, in *WhyInput) (v gateway.Verdict, err error) {
	caller, err := s.callers.For(ctx, in.InWorkspace)
	if err != nil {
		return v, err
	}
	w := caller.Workspace()
	arguments := jsontext.Value(cmp.Or(string(wire.Trim(in.Body.Arguments)), "{}"))
	if err := admin.CheckArguments(arguments); err != nil {
		return v, err
	}
	var actor string
	if in.Body.As != "" {
		actor, err = s.findCaller.actorID(ctx, w, strings.TrimSpace(in.Body.As))
		if err != nil {
			return v, err
		}
		caller.Client, err = s.liveWorkspaces.As(ctx, w, actor)
		if errors.Is(err, workspace.ErrNotFound) {
			return gateway.Verdict{Outcome: gateway.Denied, Reason: "that key or person is unknown, has expired, or is not in the workspace"}, nil
		}
		if err != nil {
			return v, err
		}
		caller.Via = "mcp"
	}
	v, err = s.gateway.Why(ctx, caller, in.Body.Name, arguments)
	if err != nil {
		return v, err
	}
	names, err := s.names.Of(ctx, actor)
	if err != nil {
		return v, err
	}
	v.As = actor
	v.AsName = names[actor]
	// Only owners may learn of the servers that a workspace lacks.
	isOwner := auth.ActorOf(ctx).May(auth.Owners, in.Place()) == nil
	if isOwner && v.Outcome == gateway.Missing && v.Server == "" {
		return s.withServerToEnable(ctx, v, w, in.Body.Name), nil
	}
	return v, nil
}

// withServerToEnable says how to enable a missing tool's server, if the organization has that server.
func (s *Explainer) withServerToEnable(ctx context.Context, v gateway.Verdict, w workspace.Workspace, tool string) gateway.Verdict {
	name, _, _ := strings.Cut(tool, "__")
	server, err := s.serverStore.Find(ctx, w.Org, name)
	if err != nil {
		return v
	}
	v.Server = server.Name
	v.Reason = fmt.Sprintf("server %q is not enabled in the workspace; `patchbay workspace enable %s %[1]s` does that", server.Name, w.Name)
	return v
}

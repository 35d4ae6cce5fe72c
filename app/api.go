package app

import (
	"context"
	"errors"
	"net/http"
	"net/http/pprof"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/auth"
	"github.com/patchbay-mcp/patchbay/gateway/endpoint"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// newAPI returns the operations, and what else an administration token opens.
func newAPI(in *Installation) http.Handler {
	mux := in.runner.REST()
	mux.Handle(admin.Prefix+admin.WorkspacePath+"/mcp", tokenMCP{admin.NewCallers(in.parts), in.parts.Streams, in.mcp})
	mux.Handle("GET "+admin.Prefix+"/debug/pprof/{name}", forOperators(http.HandlerFunc(serveProfile)))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// An operation checks a limited token itself, and records the attempt. All else is closed to one.
		if auth.ActorOf(r.Context()).IsLimited() {
			if _, pattern := mux.Handler(r); !in.runner.IsOperation(pattern) {
				admin.Refuse(w, http.StatusForbidden, auth.ErrOnlyAudit.Error())
				return
			}
		}
		mux.ServeHTTP(w, r)
	})
}

// withToken lets a request through with the actor whose administration token it bears.
func withToken(actors *auth.Actors, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		actor, err := actors.Authenticate(r.Context(), endpoint.Bearer(r), workspace.AdminToken)
		switch {
		case errors.Is(err, auth.ErrSignedOut):
			w.Header().Set("WWW-Authenticate", `Bearer realm="patchbay administration"`)
			admin.Refuse(w, http.StatusUnauthorized, "this needs an administration token, from `patchbay token create` or the data folder's admin.token; a workspace key will not do")
		case err != nil:
			admin.Refuse(w, http.StatusServiceUnavailable, admin.AsError(err).Detail)
		default:
			next.ServeHTTP(w, r.WithContext(auth.WithActor(r.Context(), actor)))
		}
	})
}

// forOperators refuses everyone but an operator. It goes inside withToken, which finds the actor.
func forOperators(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := auth.ActorOf(r.Context()).May(auth.Operators, auth.Place{}); err != nil {
			admin.Refuse(w, http.StatusForbidden, err.Error())
			return
		}
		next.ServeHTTP(w, r)
	})
}

func serveProfile(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	if name == "profile" {
		pprof.Profile(w, r)
		return
	}
	pprof.Handler(name).ServeHTTP(w, r)
}

// tokenMCP is a workspace's MCP endpoint for someone who has an administration token and no key.
type tokenMCP struct {
	callers *admin.Callers
	streams *auth.TokenStreams
	mcp     *endpoint.Endpoint
}

func (m tokenMCP) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	in := admin.InWorkspace{InOrg: admin.InOrg{Org: r.PathValue("org")}, Workspace: r.PathValue("workspace")}
	if err := auth.ActorOf(ctx).May(auth.Members, in.Place()); err != nil {
		endpoint.Refuse(w, admin.AsError(err).Status, err.Error())
		return
	}
	caller, err := m.callers.For(ctx, in)
	if err != nil {
		endpoint.Refuse(w, admin.AsError(err).Status, err.Error())
		return
	}
	caller.Via = "mcp"
	good, release := m.streams.WhileGood(context.WithoutCancel(ctx))
	defer release()
	m.mcp.ServeWhile(good, w, r, caller)
}

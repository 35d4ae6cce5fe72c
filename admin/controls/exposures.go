package controls

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/auth"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Exposures shows who has read outside content, and has the guard against untrusted content forget that.
type Exposures struct {
	readingStore *workspace.ReadingStore
	find         *admin.Finder
	findCaller   callerFinder
	names        *admin.Names
}

func newExposures(p *admin.Parts) *Exposures {
	return &Exposures{readingStore: p.Store.Readings, find: admin.NewFinder(p), findCaller: newCallerFinder(p), names: admin.NewNames(p)}
}

var exposuresOperations admin.Group[*Exposures]

// These are the operations of Exposures.
var (
	ListExposures = admin.Define(&exposuresOperations, (*Exposures).list, admin.Route{
		ID: "list-callers-that-have-read-outside-content", Summary: "List callers that have read outside content",
		Access: auth.Admins, Method: http.MethodGet, Path: admin.WorkspacePath + "/untrusted",
	})
	ForgetExposure = admin.Define(&exposuresOperations, (*Exposures).forget, admin.Route{
		ID: "forget-what-a-caller-has-read", Summary: "Forget what a caller has read",
		Access: auth.Admins, Method: http.MethodDelete, Path: admin.WorkspacePath + "/untrusted/{caller}",
		Traits: admin.Recorded,
	})
)

// Exposure is a caller that has read outside content.
type Exposure struct {
	workspace.Exposure
	Name string `json:"name" doc:"The person's address, or the key's name."`
}

// OfExposure names a caller that has read outside content.
type OfExposure struct {
	admin.InWorkspace
	Caller string `path:"caller" doc:"A person's email address, a key's name or id, or operator."`
}

func (s *Exposures) list(ctx context.Context, in *admin.InWorkspace) ([]Exposure, error) {
	w, err := s.find.Workspace(ctx, *in)
	if err != nil {
		return nil, err
	}
	return s.of(ctx, w)
}

func (s *Exposures) of(ctx context.Context, w workspace.Workspace) ([]Exposure, error) {
	stored, err := s.readingStore.Exposures(ctx, w)
	if err != nil {
		return nil, err
	}
	names, err := s.names.Of(ctx, xslices.Map(stored, func(e workspace.Exposure) string { return e.Actor })...)
	if err != nil {
		return nil, err
	}
	return xslices.Map(stored, func(e workspace.Exposure) Exposure { return Exposure{e, cmp.Or(names[e.Actor], e.Actor)} }), nil
}

func (s *Exposures) forget(ctx context.Context, in *OfExposure) (Exposure, error) {
	w, err := s.find.Workspace(ctx, in.InWorkspace)
	if err != nil {
		return Exposure{}, err
	}
	exposures, err := s.of(ctx, w)
	if err != nil {
		return Exposure{}, err
	}
	actor, err := s.findCaller.actorID(ctx, w, in.Caller)
	if err != nil {
		return Exposure{}, err
	}
	// The operator and a revoked key are known only by the id in the list.
	i := slices.IndexFunc(exposures, func(e Exposure) bool { return e.Actor == actor || e.Actor == in.Caller })
	if i < 0 {
		return Exposure{}, workspace.Refuse(workspace.ErrNotFound, "that caller has read no outside content in workspace %q", w.Name)
	}
	return exposures[i], s.readingStore.Forget(ctx, w, exposures[i].Actor)
}

package people

import (
	"context"
	"net/http"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/auth"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// CaptureReaders says who may read a workspace's captures, besides its organization's owners.
type CaptureReaders struct {
	captureStore *workspace.CaptureStore
	find         *admin.Finder
}

func newCaptureReaders(p *admin.Parts) *CaptureReaders {
	return &CaptureReaders{captureStore: p.Store.Captures, find: admin.NewFinder(p)}
}

var captureReadersOperations admin.Group[*CaptureReaders]

// These are the operations of CaptureReaders.
var (
	ListCaptureReaders = admin.Define(&captureReadersOperations, (*CaptureReaders).list, admin.Route{
		ID: "list-capture-readers", Summary: "List capture readers",
		Access: auth.Admins, Method: http.MethodGet, Path: admin.WorkspacePath + "/capture-readers",
	})
	AddCaptureReader = admin.Define(&captureReadersOperations, (*CaptureReaders).add, admin.Route{
		ID: "add-a-capture-reader", Summary: "Add a capture reader",
		Access: auth.Owners, Method: http.MethodPut, Path: admin.WorkspacePath + "/capture-readers/{email}",
		Traits: admin.Recorded,
	})
	RemoveCaptureReader = admin.Define(&captureReadersOperations, (*CaptureReaders).remove, admin.Route{
		ID: "remove-a-capture-reader", Summary: "Remove a capture reader",
		Access: auth.Owners, Method: http.MethodDelete, Path: admin.WorkspacePath + "/capture-readers/{email}",
		Traits: admin.Recorded,
	})
)

func (s *CaptureReaders) list(ctx context.Context, in *admin.InWorkspace) ([]string, error) {
	w, err := s.find.Workspace(ctx, *in)
	if err != nil {
		return nil, err
	}
	readers, err := s.captureStore.Readers(ctx, w)
	return xslices.Map(readers, func(p workspace.Person) string { return p.Email }), err
}

func (s *CaptureReaders) add(ctx context.Context, in *OfWorkspaceMember) (admin.Done, error) {
	return admin.DoneUnless(s.change(ctx, in, s.captureStore.AddReader))
}

func (s *CaptureReaders) remove(ctx context.Context, in *OfWorkspaceMember) (admin.Done, error) {
	return admin.DoneUnless(s.change(ctx, in, s.captureStore.RemoveReader))
}

func (s *CaptureReaders) change(ctx context.Context, in *OfWorkspaceMember, save func(context.Context, workspace.Workspace, string) error) error {
	w, err := s.find.Workspace(ctx, in.InWorkspace)
	if err != nil {
		return err
	}
	email, err := workspace.CleanEmail(in.Email)
	if err != nil {
		return err
	}
	return save(ctx, w, email)
}

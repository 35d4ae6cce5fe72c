package system

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/auth"
	"github.com/patchbay-mcp/patchbay/gateway/capture"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/redact"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// ReadCapture has no Scope, so a token that only reads the log reads no capture.
var ReadCapture = admin.Define(&auditOperations, (*Audit).readCapture, admin.Route{
	ID: "read-a-capture", Summary: "Read a capture",
	Access: auth.OrgPeople, Method: http.MethodGet, Path: admin.OrgPath + "/audit/{id}/capture",
	Traits: admin.Recorded,
})

// CaptureAccess says whether a record has a capture, and whether the asker may read it.
type CaptureAccess string

// The zero value means that there is none.
const (
	CaptureReadable   CaptureAccess = "readable"
	CaptureRestricted CaptureAccess = "restricted"
	// CaptureUnknown means that the store could not tell, or that the capture is damaged.
	CaptureUnknown CaptureAccess = "unknown"
)

const whoReadsCaptures = "only the organization's owners and the workspace's capture readers can read a capture, and not with a token that is limited to the log"

// Explain tells someone why they are not shown a capture. It returns "" if there is nothing to tell.
func (a CaptureAccess) Explain() string {
	switch a {
	case CaptureRestricted:
		return "It has a capture, but " + whoReadsCaptures + "."
	case CaptureUnknown:
		return "Its capture, if it has one, cannot be read now. The gateway's log says why."
	default:
		return ""
	}
}

// captures finds the captures of records that the actor may see.
type captures struct {
	captureStore   *workspace.CaptureStore
	serverStore    *workspace.ServerStore
	workspaceStore *workspace.WorkspaceStore
	keeper         *capture.Keeper
}

func newCaptures(p *admin.Parts) *captures {
	return &captures{captureStore: p.Store.Captures, serverStore: p.Store.Servers, workspaceStore: p.Store.Workspaces, keeper: p.Gateway.Captures}
}

// find returns nil if the record has no capture. It is for the caller to heed the access.
func (s *captures) find(ctx context.Context, org workspace.Organization, record workspace.AuditRecord) (*workspace.Capture, CaptureAccess, error) {
	if record.Method == workspace.ChangeMethod {
		return nil, "", nil
	}
	w, err := s.workspaceStore.Find(ctx, org, record.Workspace)
	if errors.Is(err, workspace.ErrNotFound) { // Its captures went with it.
		return nil, "", nil
	}
	if err != nil {
		return nil, "", err
	}
	found, err := s.keeper.Find(ctx, w, record.ID)
	if found == nil || err != nil {
		return nil, "", err
	}
	access, err := s.accessTo(ctx, w)
	return found, access, err
}

// access never fails, since a record must be readable whatever is wrong with its capture.
func (s *captures) access(ctx context.Context, org workspace.Organization, record workspace.AuditRecord) CaptureAccess {
	_, access, err := s.find(ctx, org, record)
	if err != nil {
		slog.Error("cannot look for a capture", "record", record.ID, "error", err)
		return CaptureUnknown
	}
	return access
}

func (s *captures) accessTo(ctx context.Context, w workspace.Workspace) (CaptureAccess, error) {
	actor := auth.ActorOf(ctx)
	if actor.IsLimited() {
		return CaptureRestricted, nil
	}
	readers, err := s.captureStore.Readers(ctx, w)
	isReader := slices.ContainsFunc(readers, func(p workspace.Person) bool { return p.ID == actor.ID })
	if isReader || actor.Role(w.Org.Name, w.Name) == workspace.Owner {
		return CaptureReadable, err
	}
	return CaptureRestricted, err
}

// hideKeys masks the keys of all the organization's servers. When the call was made, only those of its own server were looked for.
func (s *captures) hideKeys(ctx context.Context, org workspace.Organization, in *workspace.Capture) error {
	keys, err := s.serverStore.Keys(ctx, org)
	if err != nil {
		return err
	}
	masker := redact.NewMasker(xslices.Map(keys, func(key workspace.Variable) redact.Secret {
		return redact.Secret{Name: "key", Value: string(key.Value)}
	})...)
	for _, part := range in.Parts() {
		capture.Hide(part.CapturedValue, masker)
	}
	return nil
}

func (s *Audit) readCapture(ctx context.Context, in *OfAuditRecord) (*workspace.Capture, error) {
	org, record, err := s.visibleRecord(ctx, in)
	if err != nil {
		return nil, err
	}
	found, access, err := s.captures.find(ctx, org, record)
	switch {
	case err != nil:
		return nil, err
	case found == nil:
		return nil, workspace.Refuse(workspace.ErrNotFound, "record %s has no capture: none was made, or it is past its workspace's retention or space", record.ID)
	case access != CaptureReadable:
		return nil, workspace.Forbidden(whoReadsCaptures)
	}
	if err := s.captures.hideKeys(ctx, org, found); err != nil {
		return nil, err
	}
	change := admin.ChangeOf(ctx)
	change.Workspace = record.Workspace
	change.Server = record.Server
	return found, nil
}

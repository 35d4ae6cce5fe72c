// Package storage gives people, plugins and download links the files of a
// workspace, under its grants and its organization's plan.
package storage

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/gateway/audit"
	"github.com/patchbay-mcp/patchbay/gateway/launch"
	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/gateway/plans"
	"github.com/patchbay-mcp/patchbay/gateway/policy"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/protocol"
	"github.com/patchbay-mcp/patchbay/workspace"
	"github.com/patchbay-mcp/patchbay/workspace/cluster"
	"github.com/patchbay-mcp/patchbay/workspace/files"
)

// Files is the way to every operation on a workspace's files.
type Files struct {
	store    *files.Store
	location *Location
	cluster  *cluster.Cluster
	policy   *policy.Policy
	audit    *audit.Log
	meter    *plans.Meter
}

// NewFiles returns the files in a store.
func NewFiles(stored *files.Store, location *Location, replicas *cluster.Cluster, checks *policy.Policy, log *audit.Log, meter *plans.Meter) *Files {
	return &Files{store: stored, location: location, cluster: replicas, policy: checks, audit: log, meter: meter}
}

func changesFiles(op protocol.FileOp) bool {
	return slices.Contains([]string{protocol.ToolWrite, protocol.ToolCopy, protocol.ToolMove, protocol.ToolDelete}, op.Tool)
}

// Use runs an operation of someone who manages a workspace on its files, and records it.
func (f *Files) Use(c live.Caller, op protocol.FileOp, do func(protocol.Files) error) error {
	return f.useAs(c.LiveWorkspace(), c.AuditSubject("files", op.Tool), op, do)
}

// UseGranted is Use for anyone else, who is held to the grant of the Files tool that does the same.
func (f *Files) UseGranted(ctx context.Context, c live.Caller, op protocol.FileOp, do func(protocol.Files) error) error {
	v, err := c.View()
	if err != nil {
		return err
	}
	subject := c.AuditSubject("files", op.Tool)
	subject.Reason = "the workspace has no Files server"
	subject.Outcome = workspace.Denied
	refused := protocol.Refuse(fs.ErrPermission, "this workspace is not granted the Files tool %s; its owner can grant that with `patchbay workspace enable`", op.Tool)
	for _, m := range v.Mounts {
		s := m.Server()
		if !s.IsFiles() {
			continue
		}
		call := asCall(c, m, op)
		subject.Server = s.Name
		subject.Name = listing.ExposedName(s.Name, op.Tool)
		err := f.policy.Admit(ctx, call)
		refusal, byControl := errors.AsType[*policy.Refusal](err)
		switch {
		case err == nil:
			allowed := c.AuditSubject("files", subject.Name)
			allowed.Server = s.Name
			return f.useAs(c.LiveWorkspace(), allowed, op, do)
		case byControl:
			subject.Outcome = refusal.Outcome()
			subject.Reason = refusal.Reason
			refused = protocol.Refuse(fs.ErrPermission, "this workspace is not granted the Files tool %s, or not for this file: %s", op.Tool, refusal.Message)
		case errors.Is(err, policy.ErrNotGranted):
			subject.Reason = call.Target.Denial
		default:
			return err
		}
	}
	_ = f.audit.Note(workspace.AuditRecord{AuditSubject: subject}) // The refusal is the error that matters.
	return refused
}

// asCall puts an operation as the call of the Files tool that does the same.
func asCall(c live.Caller, m *live.Mount, op protocol.FileOp) *policy.Call {
	x := m.IndexOf(m.Shared)
	if x == nil { // The connector has not run yet, so its manifest says which arguments the tool has.
		x = m.Server().UnconnectedIndex().Adjusted(m.Stored.ToolSettings)
	}
	tool := x.ByName[listing.Tools][op.Tool]
	if tool == nil {
		tool = &listing.Item{Name: op.Tool, Exposed: listing.ExposedName(m.Server().Name, op.Tool), ReadOnly: !changesFiles(op)}
	}
	arguments := wire.Object{{Name: "name", Value: wire.Quote(op.Name)}}
	if op.To != "" {
		arguments = wire.Object{{Name: "from", Value: wire.Quote(op.Name)}, {Name: "to", Value: wire.Quote(op.To)}}
	} else if op.Tool == protocol.ToolList {
		arguments[0].Name = "folder"
	}
	return &policy.Call{
		Request: &live.Request{Method: wire.CallTool, Params: wire.Object{{Name: "arguments", Value: arguments.JSON()}}},
		Caller:  c,
		Purpose: policy.FileAccess,
		Target:  policy.Target{Mount: m, Item: tool, Denial: m.Denial(listing.Tools, tool)},
	}
}

// useAs runs an operation that is allowed, and records it under a subject.
func (f *Files) useAs(w *live.Workspace, subject workspace.AuditSubject, op protocol.FileOp, do func(protocol.Files) error) error {
	began := time.Now()
	err := f.ready(op)
	if err == nil {
		err = f.UseUnrecorded(w, op, do)
	}
	subject.Outcome = workspace.OK
	if err != nil {
		subject.Outcome = workspace.Failed
	}
	recordErr := f.audit.Note(workspace.AuditRecord{AuditSubject: subject, Micros: time.Since(began).Microseconds()})
	if err != nil {
		return err
	}
	return recordErr
}

// ready lets people find and delete files while all else is refused.
func (f *Files) ready(op protocol.FileOp) error {
	if op.Tool == protocol.ToolDelete || op.Tool == protocol.ToolList {
		return f.cluster.CutOff()
	}
	return f.audit.Ready()
}

// UseUnrecorded runs an operation for a call that has passed the policy and will be recorded itself.
func (f *Files) UseUnrecorded(w *live.Workspace, op protocol.FileOp, do func(protocol.Files) error) error {
	ctx := context.WithoutCancel(w.Context())
	err := f.location.check(changesFiles(op))
	if err == nil {
		err = do(f.of(w))
	}
	if failed, ok := errors.AsType[*files.UnavailableError](err); ok {
		slog.Error("the file store failed", "error", failed.Cause)
	}
	if err != nil || !changesFiles(op) {
		return err
	}
	if w.Removed() { // It was removed during the write.
		return f.store.Workspace(w.Org.ID, w.ID).RemoveAll(ctx)
	}
	w.FilesChanged()
	return nil
}

func (f *Files) of(w *live.Workspace) protocol.Files {
	own := f.store.Workspace(w.Org.ID, w.ID)
	if limit := w.LiveOrg.Plan().Storage; limit > 0 {
		return metered{own, f.meter, w.Workspace, limit}
	}
	return own
}

// Leftovers deletes what removed workspaces kept outside the store.
type Leftovers struct {
	Files *files.Store
	Homes launch.Homes
	Meter *plans.Meter
}

// Remove deletes a removed workspace's files and homes. It tries each, whatever becomes of the others.
func (l *Leftovers) Remove(ctx context.Context, w workspace.Workspace) error {
	filesErr := l.Files.Workspace(w.Org.ID, w.ID).RemoveAll(ctx)
	homesErr := l.Homes.RemoveOf(w.ID)
	countErr := l.Meter.RecountStorage(ctx, w.Org.ID)
	return errors.Join(filesErr, homesErr, countErr)
}

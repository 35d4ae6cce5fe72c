package controls

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/auth"
	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/gateway/outside"
	"github.com/patchbay-mcp/patchbay/workspace"
	"github.com/patchbay-mcp/patchbay/workspace/option"
)

// OutsideChecks sets the webhook that judges a workspace's arguments and results.
type OutsideChecks struct {
	workspaceStore *workspace.WorkspaceStore
	client         outside.Client
	find           *admin.Finder
}

func newOutsideChecks(p *admin.Parts) *OutsideChecks {
	return &OutsideChecks{workspaceStore: p.Store.Workspaces, client: outside.Client{Network: p.Gateway.Network}, find: admin.NewFinder(p)}
}

var outsideChecksOperations admin.Group[*OutsideChecks]

const outsideCheckPath = admin.WorkspacePath + "/outside-check"

// These are the operations of OutsideChecks.
var (
	GetOutsideCheck = admin.Define(&outsideChecksOperations, (*OutsideChecks).get, admin.Route{
		ID: "get-the-outside-check", Summary: "Get a workspace's outside check",
		Access: auth.Owners, Method: http.MethodGet, Path: outsideCheckPath,
	})
	SetOutsideCheck = admin.Define(&outsideChecksOperations, (*OutsideChecks).set, admin.Route{
		ID: "set-the-outside-check", Summary: "Set a workspace's outside check",
		Access: auth.Owners, Method: http.MethodPut, Path: outsideCheckPath,
		Traits: admin.Recorded | admin.Slow | admin.Grows,
	})
	TestOutsideCheck = admin.Define(&outsideChecksOperations, (*OutsideChecks).test, admin.Route{
		ID: "test-the-outside-check", Summary: "Test a workspace's outside check",
		Access: auth.Owners, Method: http.MethodPost, Path: outsideCheckPath + "/tests",
		Traits: admin.Slow,
	})
	RemoveOutsideCheck = admin.Define(&outsideChecksOperations, (*OutsideChecks).remove, admin.Route{
		ID: "remove-the-outside-check", Summary: "Remove a workspace's outside check",
		Access: auth.Owners, Method: http.MethodDelete, Path: outsideCheckPath,
		Traits: admin.Recorded,
	})
)

// OutsideCheck is all that may be shown of a workspace's outside check.
type OutsideCheck struct {
	URL       string        `json:"url,omitzero" doc:"Without the parts that may hold a key. It is left out if the workspace has no outside check."`
	HasSecret bool          `json:"has_secret,omitzero"`
	Revision  int64         `json:"revision" doc:"The workspace's."`
	Options   option.Values `json:",embed"`
}

// TransformSchema describes the options.
func (OutsideCheck) TransformSchema(_ huma.Registry, schema *huma.Schema) *huma.Schema {
	return new(workspace.OutsideCheck).List().Describe(schema)
}

// OutsideCheckInput sets or changes a workspace's outside check.
type OutsideCheckInput struct {
	admin.InWorkspace
	Revision int64 `query:"revision" doc:"The workspace's revision that the change is based on; another is a conflict."`
	Body     OutsideCheckEdit
}

// OutsideCheckEdit is a change to an outside check. What it leaves out keeps its value.
type OutsideCheckEdit struct {
	URL     string        `json:"url,omitzero" writeOnly:"true"`
	Secret  *string       `json:"secret,omitzero" writeOnly:"true" doc:"Signs the requests, as Standard Webhooks does. An empty one removes it. A new URL needs it again."`
	NoCheck bool          `json:"no_check,omitzero" doc:"Save it without a test request."`
	Options option.Values `json:",embed"`
}

// TransformSchema describes the options.
func (OutsideCheckEdit) TransformSchema(_ huma.Registry, schema *huma.Schema) *huma.Schema {
	return new(workspace.OutsideCheck).List().Describe(schema)
}

// over returns a check as the edit changes it.
func (edit OutsideCheckEdit) over(check workspace.OutsideCheck, actor auth.Actor) (workspace.OutsideCheck, error) {
	url := crypto.Secret(strings.TrimSpace(edit.URL))
	if url != "" && url != check.URL {
		if check.Secret != "" && edit.Secret == nil {
			// Dropping it would stop the signing unasked, and keeping it would give its signatures to another address.
			return check, workspace.InField("secret", workspace.Invalid("a new URL needs the signing secret again, or --no-secret to stop signing"))
		}
		check.URL = url
		check.Trusted = false
	}
	// Only the operator may give a private address.
	check.Trusted = check.Trusted || url != "" && actor.Operator
	if edit.Secret != nil {
		check.Secret = crypto.Secret(strings.TrimSpace(*edit.Secret))
	}
	if err := check.Apply(edit.Options); err != nil {
		return check, err
	}
	return check, check.Validate()
}

// storedCheck is a workspace's check, which is the zero value if it has none, and the revision that it was read at.
type storedCheck struct {
	workspace.OutsideCheck
	workspace workspace.Workspace
	revision  int64
}

func (s *OutsideChecks) read(ctx context.Context, in admin.InWorkspace) (stored storedCheck, err error) {
	stored.workspace, err = s.find.Workspace(ctx, in)
	if err != nil {
		return stored, err
	}
	_, stored.revision, err = s.workspaceStore.Options(ctx, stored.workspace)
	if err != nil {
		return stored, err
	}
	check, err := s.workspaceStore.OutsideCheck(ctx, stored.workspace)
	if check != nil {
		stored.OutsideCheck = *check
	}
	return stored, err
}

func (s *OutsideChecks) get(ctx context.Context, in *admin.InWorkspace) (OutsideCheck, error) {
	stored, err := s.read(ctx, *in)
	if err != nil || stored.URL == "" {
		return OutsideCheck{Revision: stored.revision}, err
	}
	return OutsideCheck{URL: stored.Shown(), HasSecret: stored.Secret != "", Revision: stored.revision, Options: stored.List().Shown()}, nil
}

func (s *OutsideChecks) set(ctx context.Context, in *OutsideCheckInput) (OutsideCheck, error) {
	before, err := s.read(ctx, in.InWorkspace)
	if err != nil {
		return OutsideCheck{}, err
	}
	wanted, err := in.Body.over(before.OutsideCheck, auth.ActorOf(ctx))
	if err != nil {
		return OutsideCheck{}, err
	}
	// A check that does not work would stop all of the workspace's calls.
	if !in.Body.NoCheck {
		if err := s.client.Test(ctx, before.workspace, &wanted); err != nil {
			return OutsideCheck{}, workspace.InField("url", workspace.Invalid("the webhook failed a test, so nothing was saved (--no-check saves it anyway): %w", err))
		}
	}
	if err := s.workspaceStore.SetOutsideCheck(ctx, before.workspace, wanted, cmp.Or(in.Revision, before.revision)); err != nil {
		return OutsideCheck{}, err
	}
	noteCheckChange(admin.ChangeOf(ctx), &before.OutsideCheck, &wanted)
	return s.get(ctx, &in.InWorkspace)
}

// noteCheckChange gives the log, which is not sealed, the URL's host and not its path.
func noteCheckChange(change *admin.Change, before, after *workspace.OutsideCheck) {
	if before.URL != after.URL {
		change.Note("url: now at " + after.Origin())
	}
	if before.Secret != after.Secret {
		change.Note("secret: changed")
	}
	admin.CompareFields(change, before.List().Values(), after.List().Values(), "the default")
}

func (s *OutsideChecks) test(ctx context.Context, in *admin.InWorkspace) (admin.Done, error) {
	stored, err := s.read(ctx, *in)
	if err != nil {
		return admin.DoneUnless(err)
	}
	if stored.URL == "" {
		return admin.DoneUnless(workspace.Refuse(workspace.ErrNotFound, "workspace %q has no outside check", stored.workspace.Name))
	}
	if err := s.client.Test(ctx, stored.workspace, &stored.OutsideCheck); err != nil {
		return admin.DoneUnless(workspace.Invalid("the outside check failed: %w", err))
	}
	return admin.DoneUnless(nil)
}

func (s *OutsideChecks) remove(ctx context.Context, in *admin.InWorkspace) (admin.Done, error) {
	w, err := s.find.Workspace(ctx, *in)
	if err != nil {
		return admin.DoneUnless(err)
	}
	return admin.DoneUnless(s.workspaceStore.RemoveOutsideCheck(ctx, w))
}

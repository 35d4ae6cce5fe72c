package policy

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/gateway/rules"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
	"github.com/patchbay-mcp/patchbay/workspace/counts"
)

// Purpose says why a call is being checked.
type Purpose int

const (
	// Run is a call that will be sent if it passes.
	Run Purpose = iota
	// DryRun asks what would become of a call. It consumes nothing and asks nobody.
	DryRun
	// FileAccess is a plugin's or a member's use of a workspace's files, put as the call of the
	// Files tool that does the same. It is no call of its own, so it is not counted and cannot wait.
	FileAccess
)

// Target is where the name in a call leads.
type Target struct {
	// Mount is nil for a tool that runs inside the gateway.
	Mount *live.Mount
	// Item is nil if nothing has the name.
	Item *listing.Item
	// Run is set for a tool that runs inside the gateway.
	Run live.RunFunc
	// ReadsKept marks read_result, which gives what has passed the result steps already.
	ReadsKept bool
	// ListsTools marks search_tools, whose result is a part of the list of tools.
	ListsTools bool
	// Denial says why the grant refuses the item, or is "". The caller is never told.
	Denial string
}

// Call is what the checks judge, and what they have noted about it so far.
type Call struct {
	*live.Request
	live.Caller
	Purpose Purpose
	Target  Target
	// Notify tells approvers of a new request. Only a call that is to run needs it.
	Notify func(*live.Workspace, workspace.Notify, workspace.Approval)

	// Approvals are those that the call has spent.
	Approvals []workspace.StoredApproval
	// ApprovalTag marks the approvals that the call may spend, once it has asked its client for input.
	ApprovalTag string
	// Awaited has the undecided requests that hold the call of a queued run.
	Awaited []workspace.StoredApproval
	// Outside is nil until the outside check has been asked.
	Outside *OutsideMemo
	// WouldWait has, after a dry run, each rule that would hold the call.
	WouldWait []Wait
	// Notes say what the controls found or changed, for the audit record and for `why`. They never quote a value.
	Notes []string

	// changedArguments are sent in place of the caller's, unless they are nil.
	changedArguments jsontext.Value
	// mask is nil unless the workspace masks something.
	mask *callMask
	// holding has the rules that hold the call for approval.
	holding []*rules.Rule
	// steerings say how outside content could have steered the call.
	steerings []workspace.Steering
	// patience starts to run when the call first waits for an approval.
	patience <-chan time.Time

	rateCounted, planCounted bool
}

// WrittenArguments returns the call's arguments as the caller wrote them.
func (c *Call) WrittenArguments() jsontext.Value { return c.Params.Get("arguments") }

// Arguments returns the call's arguments with the changes that the checks have made so far. Once it is admitted, these are sent.
func (c *Call) Arguments() jsontext.Value {
	if c.changedArguments != nil {
		return c.changedArguments
	}
	return c.WrittenArguments()
}

// hasArguments reports whether there are arguments to send. A null counts as none.
func (c *Call) hasArguments() bool { return c.changedArguments != nil || c.Params.Has("arguments") }

// AdmittedRequest returns the request with the arguments that are to be sent.
func (c *Call) AdmittedRequest() *live.Request {
	if c.changedArguments == nil {
		return c.Request
	}
	changed := *c.Request
	changed.Params = c.Params.With("arguments", c.changedArguments)
	return &changed
}

// note adds to the call's notes. A call that is checked again does not get the same note twice.
func (c *Call) note(text string) {
	if !slices.Contains(c.Notes, text) {
		c.Notes = append(c.Notes, text)
	}
}

// callsServerTool reports whether the call is one of a tool that a server has.
func (c *Call) callsServerTool() bool { return c.Target.Mount != nil && c.Method == wire.CallTool }

// count adds the call to a counter and reports whether there was room. A dry run only looks.
func (c *Call) count(ctx context.Context, counters counts.Store, counter counts.Counter) (bool, error) {
	if c.Purpose == DryRun {
		return counters.HasRoom(ctx, counter)
	}
	return counters.Add(ctx, counter, 1)
}

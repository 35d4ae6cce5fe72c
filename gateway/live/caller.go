package live

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/patchbay-mcp/patchbay/gateway/upstream"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/egress"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Caller says who makes a call, and through what.
type Caller struct {
	*Client
	// Via names the interface, for the audit log.
	Via string
	// Server, if set, narrows the workspace to that server, under its own names.
	Server string
	// Depth counts the flows that the call is nested in.
	Depth int
	// Authors have deployed those flows, and so cannot approve the call. Each is an email address or Operator.
	Authors []string
	// Run is the id of the outermost run that the call is nested in, or "".
	Run string
	// AllTools has the tools themselves listed, whatever the workspace's tool mode.
	AllTools bool
	// AppsHost says that the caller declared MCP Apps, so that it passes on calls from apps' pages.
	AppsHost bool
	// StillWaiting, if set, has a call wait for approval for as long as its context lasts. It is told the request's id if that ends first.
	StillWaiting func(request string)
	// Held, if set, has a call not wait for approval. It is told the id of the request that holds the call.
	Held func(request string)
	// Tracker, if set, follows the calls of a flow's step.
	Tracker *Tracker

	// attached, if set, takes the place of the workspace's grants.
	attached *Mount
}

// Request is a client's tools/call, prompts/get, resources/read or completion/complete.
type Request struct {
	Method string
	Params wire.Object
	// Meta has the entries of _meta that are for the server.
	Meta wire.Object
	// Revision is the client's. A caller that is no MCP client leaves it empty,
	// and gets results with nothing added or downgraded.
	Revision wire.Revision
	// ForModel says that the result is for a model to read, so that the workspace's budget applies. A program gets all of it.
	ForModel bool
	// Peer is the way back to the client. Its ID is filled in.
	Peer upstream.Peer
	// CheckHeaders, if set, sees a tool's header bindings and may refuse the request.
	CheckHeaders func([]mcp.ParamHeaderBinding) error
}

// View returns the present view of the caller's workspace.
func (c Caller) View() (*View, error) { return c.workspace.View() }

// Mounts returns the grants that the caller can use.
func (c Caller) Mounts() ([]*Mount, error) {
	if c.attached != nil {
		return []*Mount{c.attached}, nil
	}
	v, err := c.View()
	if err != nil {
		return nil, err
	}
	mounts := v.Mounts
	if v.personal && c.person != "" {
		mounts, err = c.workspace.loader.personalMounts(c.workspace, v, c.person)
	}
	if c.Server == "" {
		return mounts, err
	}
	for i, m := range mounts {
		if strings.EqualFold(m.Server().Name, c.Server) {
			return mounts[i : i+1], nil
		}
	}
	return nil, err
}

// Discover is Mounts, having given new servers a moment to list.
func (c Caller) Discover(ctx context.Context) ([]*Mount, error) {
	mounts, err := c.Mounts()
	for _, m := range mounts {
		m.Shared.Discover()
	}
	for _, m := range mounts {
		m.Shared.AwaitDiscovery(ctx, c.Server != "")
	}
	return mounts, err
}

// AwaitList makes sure that the list of the caller's one server is known, and that the list of an attached one is fresh.
func (c Caller) AwaitList(ctx context.Context) error {
	mounts, err := c.Mounts()
	if c.Server == "" || len(mounts) == 0 {
		return err
	}
	in := mounts[0].Shared
	if c.attached == nil && in.Index() != nil {
		return nil
	}
	lease, err := in.Slot.Acquire(ctx)
	if err != nil {
		return fmt.Errorf("server %q is not available: %s", in.Server.Name, in.Server.Scrub(err.Error()))
	}
	defer lease.Release(false)
	in.AwaitRefresh(ctx)
	return nil
}

// ServerIsAt reports whether the caller's one server is a remote one at a URL, whose query does not count.
func (c Caller) ServerIsAt(address *url.URL) (bool, error) {
	mounts, err := c.Mounts()
	if err != nil {
		return false, err
	}
	if len(mounts) == 0 || mounts[0].Server().Config.Remote == nil {
		return false, fmt.Errorf("no remote MCP server %q is enabled in this workspace", c.Server)
	}
	own, err := mounts[0].Server().Config.Remote.Parse()
	return err == nil && egress.SameOrigin(own, address) && strings.TrimRight(own.Path, "/") == strings.TrimRight(address.Path, "/"), err
}

// Through narrows a caller to an attached server, under its own names.
func (c Caller) Through(a Attachment) Caller {
	c.attached = a.mount
	c.Server = a.mount.Server().Name
	return c
}

// Only narrows a caller to one of its workspace's servers, or widens it to all of them for "".
func (c Caller) Only(server string) Caller {
	c.attached = nil
	c.Server = server
	return c
}

// AuditSubject starts the audit record of something that the caller does.
func (c Caller) AuditSubject(method, name string) workspace.AuditSubject {
	return workspace.AuditSubject{
		Org: c.workspace.Org.Name, Workspace: c.workspace.Name, Actor: c.actor, Person: c.email, Via: c.Via, Method: method, Name: name, Outcome: workspace.OK,
	}
}

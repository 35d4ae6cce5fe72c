package report

import (
	"context"

	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Reach is what a grant comes to.
type Reach struct {
	Server string
	Remote bool
	Grant  workspace.Grant
	// Listed says that the server's list is known; the rest means nothing without it.
	Listed bool
	// Hidden says that the caller would have to connect the server to see that list.
	Hidden bool
	// Tools does not count the app-only ones, which AppOnly does.
	Tools, AppOnly int
	// SharedNames are those that its app's pages cannot call, because another app has them too.
	SharedNames []string
	// Bytes is the size of those tools' definitions.
	Bytes int
	// Withheld counts the tools that its pin holds back.
	Withheld int
	// Unmatched are the grant's tool, prompt and exception patterns that name nothing.
	Unmatched []string
	Problem   workspace.Problem
}

// Grants reports on each of a caller's grants.
func Grants(c live.Caller) ([]Reach, error) {
	mounts, err := c.Mounts()
	var reaches []Reach
	apps := live.AppsAmong(mounts, c.Client)
	for _, m := range mounts {
		reaches = append(reaches, reachOf(m, c.Client, apps))
	}
	return reaches, err
}

func reachOf(m *live.Mount, c *live.Client, apps listing.Apps) Reach {
	s := m.Server()
	r := Reach{Server: s.Name, Remote: s.Config.Remote != nil, Grant: m.Stored}
	if problem := s.Problem(); problem != nil {
		r.Problem = *problem
	}
	offer := m.OfferTo(c)
	if offer == nil {
		return r
	}
	encoded, _ := offer.Encode(listing.Tools, listing.Prefixed)
	r.Listed = true
	r.Tools = len(offer.Items[listing.Tools])
	r.AppOnly = len(offer.WithAppOnly) - r.Tools
	r.SharedNames = apps.Shared(offer)
	r.Bytes = len(encoded)
	for _, tool := range offer.Index.Tools() {
		if m.Stored.Pinned && m.Withholds(tool, s.Unconnected()) {
			r.Withheld++
		}
	}
	r.Hidden = s.Unconnected() && len(s.Connector.GetTools()) == 0
	if !r.Hidden {
		r.Unmatched = append(offer.Index.Unmatched(&m.Stored.Filter), offer.Index.Unmatched(&m.Stored.Selection)...)
	}
	return r
}

// FlowTools returns the names of the tools that a workspace's flows offer, and the size of their definitions.
func FlowTools(c live.Caller) (names []string, bytes int, _ error) {
	v, err := c.View()
	if err != nil {
		return nil, 0, err
	}
	for _, tool := range v.LocalTools.All.Items[listing.Tools] {
		names = append(names, tool.Exposed)
	}
	encoded, _ := v.LocalTools.All.Encode(listing.Tools, listing.Prefixed)
	return names, len(encoded), nil
}

// Definitions returns all the tools of a caller's one server, granted or not, or nil if it has never listed.
func Definitions(ctx context.Context, c live.Caller) (workspace.Definitions, error) {
	mounts, err := c.Discover(ctx)
	if len(mounts) == 0 || mounts[0].Shared.Index() == nil {
		return nil, err
	}
	definitions := workspace.Definitions{}
	for name, it := range mounts[0].Shared.Index().ByName[listing.Tools] {
		definitions[name] = it.Canonical()
	}
	return definitions, err
}

// Choices lists all the tools of a caller's one server, granted or not.
func Choices(ctx context.Context, c live.Caller) ([]listing.Choice, error) {
	mounts, err := c.Discover(ctx)
	if err != nil {
		return nil, err
	}
	if len(mounts) == 0 {
		return nil, workspace.NotEnabled(c.Server, c.Workspace().Name)
	}
	x := mounts[0].IndexOf(mounts[0].Shared)
	if x == nil {
		return nil, nil
	}
	return x.Choices(&mounts[0].Stored), nil
}

package gateway

import (
	"fmt"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/gateway/policy"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
)

// An app's page calls tools by its server's own names, and its host passes those calls on without
// saying which page made them. So a host that declared MCP Apps gets each such name too, if it can mean only one tool.

// These are the audit log's reasons for denials.
const (
	onlyForApps = "the tool is app-only: its app's page calls it, in a host that declared MCP Apps"
	notForApps  = "only an app's page has this name for the tool, and its server keeps it from pages"
	notDirectly = "in this tool mode a host that shows apps must call it through " + CallTool + ", which their pages cannot"
)

// findForPage looks up a name as it is written in an app's page.
func findForPage(c Caller, mounts []*live.Mount, name string) (policy.Target, error) {
	t := policy.Target{Denial: noSuchThing}
	having := live.AppsAmong(mounts, c.Client).Having(name)
	if len(having) == 0 || isTaken(c, mounts, name) {
		return t, nil
	}
	for _, m := range mounts {
		i := slices.IndexFunc(having, func(app *listing.Offer) bool { return app.Index.Server == m.Server().Name })
		if i < 0 {
			continue
		}
		it := having[i].Index.ByName[listing.Tools][name]
		t = policy.Target{Mount: m, Item: it, Denial: m.Denial(listing.Tools, it)}
		if t.Denial == "" && it.ModelOnly {
			t.Denial = notForApps
		}
		if t.Denial == "" && len(having) > 1 {
			return policy.Target{}, sharedName(c, having)
		}
	}
	return t, nil
}

// renamedForPages returns the tool that an app's pages mean by a name, at the endpoint of its one server, if an owner has renamed it.
func renamedForPages(app *listing.Offer, name string) *listing.Item {
	if app == nil || !app.HasApp || app.Index.Called(listing.Tools, name) != nil {
		return nil
	}
	if tool := app.Index.ByName[listing.Tools][name]; tool != nil && !tool.ModelOnly {
		return tool
	}
	return nil
}

// isTaken reports whether a name is, or could become, one that the model calls.
func isTaken(c Caller, mounts []*live.Mount, name string) bool {
	if findLocal(c, listing.Tools, name).Item != nil {
		return true
	}
	return strings.Contains(name, listing.Separator) &&
		slices.ContainsFunc(mounts, func(m *live.Mount) bool { return listing.MayExpose(m.Server().Name, name) })
}

func sharedName(c Caller, having listing.Apps) error {
	servers := strings.Join(xslices.Map(having, func(app *listing.Offer) string { return app.Index.Server }), " and ")
	w := c.Workspace()
	return &policy.Refusal{
		Ground: policy.Denied,
		Reason: "the apps of " + servers + " have a tool of this name",
		Message: fmt.Sprintf("the apps of %s have a tool of this name, and a call does not say which page made it; "+
			"connect the host to each at /mcp/%s/%s/SERVER, or enable them in different workspaces", servers, w.Org.Name, w.Name),
	}
}

// unlistedDenial keeps pages from the tools that a tool mode leaves out of the list. A host judges
// a page's call by the tool's listed visibility, and many pass on a call of what is not listed.
func unlistedDenial(c Caller, t policy.Target) string {
	mode := modeTools(c)
	if mode == nil || t.ReadsKept || t.Item == mode.ByName[listing.Tools][t.Item.Name] {
		return ""
	}
	mounts, _ := c.Mounts()
	apps := live.AppsAmong(mounts, c.Client)
	if len(apps) == 0 {
		return ""
	}
	ofApp := t.Mount != nil && slices.ContainsFunc(apps, func(app *listing.Offer) bool { return app.Index.Server == t.Mount.Server().Name })
	if ofApp && (!t.Item.ModelOnly || t.Item.HasPage()) {
		return ""
	}
	return notDirectly
}

// appTools returns what a host is listed of a server that has an app. In a tool mode
// the model gets only the tools with a page, which a host shows for no tool that is not listed.
func appTools(c Caller, mounts []*live.Mount, apps listing.Apps, m *live.Mount, app *listing.Offer) []*listing.Item {
	if c.Server != "" {
		tools := slices.Clip(app.WithAppOnly)
		for _, tool := range app.WithAppOnly {
			if renamedForPages(app, tool.Name) != nil {
				tools = append(tools, tool.ForPages())
			}
		}
		return tools
	}
	inMode := modeTools(c) != nil
	addressed, _ := withPages(c, mounts, m, app.WithAppOnly)
	var prefixed, bare []*listing.Item
	for i, tool := range app.WithAppOnly {
		if !inMode || tool.HasPage() || tool.AppOnly {
			prefixed = append(prefixed, addressed[i])
		}
		if !tool.ModelOnly && len(apps.Having(tool.Name)) == 1 && !isTaken(c, mounts, tool.Name) {
			bare = append(bare, addressed[i].ForPages())
		}
	}
	return append(prefixed, bare...)
}

package listing

import (
	"bytes"
	"slices"

	"github.com/patchbay-mcp/patchbay/gateway/rules"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// ConnectTool is all that is listed of a server whose tools are not known without a person's own credential.
const ConnectTool = "connect"

// Grant is a stored grant with its rules compiled and its pins read.
type Grant struct {
	Stored workspace.Grant
	Rules  []*rules.Rule
	Pins   workspace.Definitions
}

// Denial says why the grant refuses an item, or returns "" if it admits it. Listing and calling both
// ask here, so they cannot disagree. unconnected says that the caller has yet to connect the server.
func (g *Grant) Denial(kind Kind, it *Item, unconnected bool) string {
	if g.invitesToConnect(it, unconnected) {
		return ""
	}
	if len(it.pageOf) > 0 && !slices.ContainsFunc(it.pageOf, func(tool *Item) bool { return g.Denial(Tools, tool, unconnected) == "" }) {
		return "it is the page of a tool that is not granted"
	}
	if it.isPage { // A page is part of its tool, so it comes with it.
		return ""
	}
	if denial := g.filterDenial(kind, it); denial != "" {
		return denial
	}
	if it.displaced {
		return "an owner has given its name to another tool"
	}
	if kind == Tools && !g.fitsPin(it) {
		return "the grant is pinned, and no owner has accepted this tool as it now is"
	}
	if kind.ByURI() && len(g.Rules) > 0 && len(g.Stored.Filter.Resources) == 0 {
		return "the grant has rules, which a resource could get around, and names no resources"
	}
	return ""
}

// Withholds reports whether only the grant's pin keeps a tool back.
func (g *Grant) Withholds(tool *Item, unconnected bool) bool {
	return !g.invitesToConnect(tool, unconnected) && g.filterDenial(Tools, tool) == "" && !g.fitsPin(tool)
}

// Open reports whether the grant admits everything.
func (g *Grant) Open() bool {
	return g.Stored.Filter.Open() && g.Stored.Selection.Open() && !g.Stored.Pinned && len(g.Rules) == 0 && len(g.Stored.ToolSettings) == 0
}

// Offer returns what the grant admits of an index.
func (g *Grant) Offer(x *Index, unconnected bool) *Offer {
	offer := &Offer{Index: x}
	for kind := range KindCount {
		denied := func(it *Item) bool { return g.Denial(kind, it, unconnected) != "" }
		offer.Items[kind] = slices.DeleteFunc(slices.Clone(x.all(kind)), denied)
	}
	offer.findApp()
	return offer
}

func (g *Grant) invitesToConnect(it *Item, unconnected bool) bool {
	return unconnected && it.Name == ConnectTool && !g.Stored.Filter.Closed() && !g.Stored.Selection.Closed()
}

func (g *Grant) filterDenial(kind Kind, it *Item) string {
	if denial := filtered(&g.Stored.Filter, "grant", kind, it); denial != "" {
		return denial
	}
	return filtered(&g.Stored.Selection, "selection", kind, it)
}

func (g *Grant) fitsPin(tool *Item) bool {
	return !g.Stored.Pinned || bytes.Equal(g.Pins[tool.Name], tool.Canonical())
}

// Admitted returns those of a server's tools that a grant would admit, with the pins that it would have, as the
// endpoint of that one server would list them. It leaves out app-only tools, which no flow or model gets.
func Admitted(grant workspace.Grant, tools, pins workspace.Definitions) workspace.Definitions {
	g := Grant{Stored: grant, Pins: pins}
	admitted := workspace.Definitions{}
	for _, it := range knownTools(grant, tools) {
		if !it.AppOnly && g.Denial(Tools, it, false) == "" {
			admitted[it.CalledName()] = it.Fields.JSON()
		}
	}
	return admitted
}

func filtered(f *workspace.Filter, whose string, kind Kind, it *Item) string {
	switch {
	case kind == Tools && f.NoTools:
		return "the " + whose + " admits no tools"
	case f.Narrow() && !workspace.Matches(patterns(f, kind), it.Name, it.Original().Exposed):
		return "the " + whose + "'s patterns do not name this " + kinds[kind].noun
	case kind == Tools && f.Excepts(it.Name, it.Original().Exposed):
		return "the " + whose + " excepts this tool"
	case f.ReadOnly && kind == Tools && !it.ReadOnly:
		return "the " + whose + " is read-only"
	}
	return ""
}

func patterns(f *workspace.Filter, kind Kind) []string {
	return [KindCount][]string{f.Tools, f.Prompts, f.Resources, f.Resources}[kind]
}

// Unmatched returns a filter's tool, prompt and exception patterns that name nothing in the index.
func (x *Index) Unmatched(f *workspace.Filter) (idle []string) {
	for _, kind := range []Kind{Tools, Prompts} {
		for _, pattern := range patterns(f, kind) {
			names := func(it *Item) bool { return workspace.Matches([]string{pattern}, it.Name, it.Original().Exposed) }
			if x.ByName[kind][pattern] == nil && !slices.ContainsFunc(x.all(kind), names) {
				idle = append(idle, pattern)
			}
		}
	}
	for _, pattern := range f.Except { // A slip here leaves a tool exposed.
		names := func(it *Item) bool {
			return workspace.MatchesLoosely([]string{pattern}, it.Name, it.Original().Exposed)
		}
		if x.ByName[Tools][pattern] == nil && !slices.ContainsFunc(x.Tools(), names) {
			idle = append(idle, pattern)
		}
	}
	return idle
}

package listing

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Adjustment is what an owner's settings make of a tool.
type Adjustment struct {
	Settings workspace.ToolSettings
	// Arguments is nil if no argument is fixed or hidden.
	Arguments *Arguments
	// original is the tool as its server lists it.
	original *Item
}

// Adjusted returns the index with a grant's tool settings applied. A tool that has none keeps its bytes.
func (x *Index) Adjusted(settings workspace.SettingsByTool) *Index {
	if x == nil || len(settings) == 0 {
		return x
	}
	return newIndex(x.Server, x.Listing, settings)
}

// Called returns the item that has a name at the endpoint of its one server, or nil.
func (x *Index) Called(kind Kind, name string) *Item {
	if renamed := x.renamed[name]; renamed != nil && kind == Tools {
		return renamed
	}
	if it := x.ByName[kind][name]; it != nil && !it.IsRenamed() {
		return it
	}
	return nil
}

// Original returns the item as its server lists it. Filters, rules and pins go by its names, so that no renaming gets a call past them.
func (it *Item) Original() *Item {
	if it.Adjustment == nil {
		return it
	}
	return it.Adjustment.original
}

// CalledName is the item's name without that of its server: the one that an owner gave it, or else its own.
func (it *Item) CalledName() string {
	if it.Adjustment == nil {
		return it.Name
	}
	return cmp.Or(it.Adjustment.Settings.Name, it.Name)
}

// IsRenamed reports whether an owner has given the tool another name.
func (it *Item) IsRenamed() bool { return it.CalledName() != it.Name }

// adjuster applies a grant's tool settings to its server's tools.
type adjuster struct {
	server   string
	settings workspace.SettingsByTool
	// given has, by each exposed name that an owner has given, the own name of its tool.
	given map[string]string
}

func newAdjuster(server string, settings workspace.SettingsByTool) adjuster {
	a := adjuster{server, settings, map[string]string{}}
	for tool, s := range settings {
		if s.Name != "" {
			a.given[ExposedName(server, s.Name)] = tool
		}
	}
	return a
}

// adjust takes a tool that was just read, and may change it.
func (a adjuster) adjust(tool *Item) *Item {
	if s, has := a.settings[tool.Name]; has {
		tool = adjustedTool(a.server, tool, s)
	}
	// The name stays reserved even while its tool is not listed, or calls by it would go on without that tool's settings.
	holder := a.given[tool.Exposed]
	tool.displaced = holder != "" && holder != tool.Name
	return tool
}

func adjustedTool(server string, original *Item, s workspace.ToolSettings) *Item {
	adjustment := &Adjustment{Settings: s, original: original}
	fields := original.Fields
	if s.Name != "" {
		fields = fields.With("name", wire.Quote(s.Name))
	}
	if s.Description != "" {
		fields = fields.With("description", wire.Quote(s.Description))
	}
	if withheld := s.Withheld(); len(withheld) > 0 {
		adjustment.Arguments = newArguments(original.Fields.Object("inputSchema"), s)
		fields = fields.With("inputSchema", withoutArguments(fields.Object("inputSchema"), withheld).JSON())
	}
	if s.ReadOnly != nil {
		fields = withReadOnly(fields, *s.ReadOnly)
	}

	it := &Item{Name: original.Name, Exposed: ExposedName(server, fields.Text("name")), Fields: fields, Adjustment: adjustment}
	_ = it.readTool()             // The original has passed its checks.
	it.Headers = original.Headers // The server still wants the header of a fixed argument.
	if it.ReadOnly != original.ReadOnly {
		it.Acts = !it.ReadOnly
	}
	it.Acts = *cmp.Or(s.Acts, &it.Acts)
	it.BringsOutside = *cmp.Or(s.Outside, &it.BringsOutside)
	return it
}

// withReadOnly corrects a tool's hint. The hints about how it writes go too: where an owner
// had to say whether the tool writes, its server is not believed that it is safe to send twice.
func withReadOnly(tool wire.Object, readOnly bool) wire.Object {
	hints := tool.Object("annotations").With("readOnlyHint", strconv.AppendBool(nil, readOnly))
	hints = hints.With("idempotentHint", nil).With("destructiveHint", nil)
	return tool.With("annotations", hints.JSON())
}

// knownTools returns stored definitions as a grant's settings make them, in order of name.
func knownTools(grant workspace.Grant, definitions workspace.Definitions) (tools []*Item) {
	adjuster := newAdjuster(grant.Server, grant.ToolSettings)
	for _, definition := range definitions {
		it, err := newItem(grant.Server, Tools, definition)
		if err == nil { // No client is offered a malformed tool.
			tools = append(tools, adjuster.adjust(it))
		}
	}
	slices.SortFunc(tools, func(a, b *Item) int { return cmp.Compare(a.Name, b.Name) })
	return tools
}

// KnownTool returns one stored definition as a grant's settings make it, or nil if there is none.
func KnownTool(grant workspace.Grant, definitions workspace.Definitions, tool string) *Item {
	found := knownTools(grant, workspace.Definitions{tool: definitions[tool]})
	if len(found) == 0 {
		return nil
	}
	return found[0]
}

package listing

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
)

// In MCP Apps a tool names a page, which its host shows and which calls tools in turn.
// A tool's visibility says whether the model may call it, or its app's pages, or both.
const (
	toModel = "model"
	toApp   = "app"
)

// readApp reads what a tool says of its app.
func (it *Item) readApp() {
	if !it.Fields.Has("_meta") {
		return
	}
	EditPages(it.Fields, func(page string) string {
		it.pages = append(it.pages, page)
		return page
	})
	it.inApp = it.HasPage()
	visibility, stated := visibilityOf(it.Fields)
	if stated {
		it.AppOnly = IsAppOnly(it.Fields)
		it.ModelOnly = !slices.Contains(visibility, toApp)
		it.inApp = it.inApp || !it.ModelOnly
	}
}

func visibilityOf(tool wire.Object) (callers []string, stated bool) {
	list, err := wire.ParseArray(tool.Object("_meta").Object("ui").Get("visibility"))
	return xslices.Map(list, func(caller jsontext.Value) string { return wire.Text(caller) }), err == nil
}

// IsAppOnly reports whether a tool's definition keeps it from the model.
func IsAppOnly(tool wire.Object) bool {
	visibility, stated := visibilityOf(tool)
	return stated && !slices.Contains(visibility, toModel)
}

// HasPage reports whether a host shows a page for the tool.
func (it *Item) HasPage() bool { return len(it.pages) > 0 }

// WithPages returns a tool whose pages have the addresses that address gives, or the same tool if those are its own.
func (it *Item) WithPages(address func(page string) string) *Item {
	if !slices.ContainsFunc(it.pages, func(page string) bool { return address(page) != page }) {
		return it
	}
	return it.variant(it.Exposed, EditPages(it.mendedFields(), address))
}

// ForPages returns a tool under the name that its app's pages call it by, and hidden from the model.
func (it *Item) ForPages() *Item {
	// A host would otherwise offer its user the same page twice.
	ui := it.Fields.Object("_meta").Object("ui").With("entrypoints", nil)
	fields := it.mendedFields()
	if it.IsRenamed() {
		fields = fields.With("name", wire.Quote(it.Name))
	}
	return it.variant(it.Name, visibleOnlyTo(toApp, fields, ui))
}

// visibleOnlyTo returns a tool with ui as its _meta.ui, and one kind of caller in its visibility.
func visibleOnlyTo(caller string, tool, ui wire.Object) wire.Object {
	ui = ui.With("visibility", wire.Array([]jsontext.Value{wire.Quote(caller)}))
	return tool.With("_meta", tool.Object("_meta").With("ui", ui.JSON()).JSON())
}

// Apps are the offers of a workspace that have an app.
type Apps []*Offer

// Having returns the apps whose pages would mean a tool of their own server by a name. One that is
// not granted the tool counts too: its pages' calls must not go to another server instead.
func (apps Apps) Having(tool string) (having Apps) {
	for _, app := range apps {
		if app.Index.ByName[Tools][tool] != nil {
			having = append(having, app)
		}
	}
	return having
}

// Shared returns the names of one app's tools that its pages cannot call, because another app has them too.
func (apps Apps) Shared(app *Offer) (names []string) {
	for _, tool := range app.WithAppOnly {
		if app.HasApp && !tool.ModelOnly && len(apps.Having(tool.Name)) > 1 {
			names = append(names, tool.Name)
		}
	}
	return names
}

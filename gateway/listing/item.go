package listing

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/patchbay-mcp/patchbay/gateway/rules"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Item is one thing that a server lists.
type Item struct {
	// Name is the server's own name or URI for the item.
	Name string
	// Exposed is what the clients of a workspace call it.
	Exposed  string
	Fields   wire.Object
	ReadOnly bool
	// Idempotent says that a second call with the same arguments changes nothing more.
	Idempotent bool
	// BringsOutside says that a tool's results can hold what strangers wrote, and Acts that it changes or sends out something.
	BringsOutside, Acts bool
	// TaskOnly says that its server runs the tool only as a task.
	TaskOnly bool
	Headers  []mcp.ParamHeaderBinding
	// Adjustment is nil unless an owner has settings for the tool.
	Adjustment *Adjustment
	// displaced says that an owner has given the tool's name to another.
	displaced bool

	// AppOnly says that a tool is not for the model, and ModelOnly that it is not for its app's pages.
	AppOnly, ModelOnly bool
	// inApp says that a tool has a page, or says that pages may call it.
	inApp bool
	pages []string
	// pageOf has the tools whose page a resource is, or, unless isPage is set, could be taken for.
	pageOf []*Item
	isPage bool

	template *uritemplate.Template
	// These are made on first use.
	ruled  atomic.Pointer[rules.Tool]
	pinned atomic.Pointer[jsontext.Value]
	mended atomic.Pointer[wire.Object]
}

// newItem refuses what would make a client reject the whole list.
func newItem(server string, kind Kind, raw jsontext.Value) (it *Item, err error) {
	it = new(Item)
	it.Fields, err = wire.ParseObject(raw)
	if err != nil {
		return it, err
	}
	it.Name = it.Fields.Text(kinds[kind].key)
	if it.Name == "" {
		return it, fmt.Errorf("it has no %s", kinds[kind].key)
	}
	if err := it.Fields.Unambiguous(); err != nil {
		return it, err
	}
	if err := checkItem(it.Fields); err != nil {
		return it, err
	}
	if kind.ByURI() && !it.Fields.Has("name") {
		return it, errors.New("it has no name")
	}
	it.Exposed = it.Name
	switch kind {
	case Tools:
		it.Exposed = ExposedName(server, it.Name)
		err = it.readTool()
	case Prompts:
		it.Exposed = ExposedName(server, it.Name)
	case Templates:
		it.template, _ = uritemplate.New(it.Name) // A malformed template is listed, and matches nothing.
	default:
	}
	return it, err
}

func (it *Item) readTool() error {
	it.ReadOnly = it.Fields.Object("annotations").True("readOnlyHint")
	it.Idempotent = it.Fields.Object("annotations").True("idempotentHint")
	it.readLabels()
	it.readApp()
	it.TaskOnly = it.Fields.Object("execution").Text("taskSupport") == "required"
	input := it.Fields.Object("inputSchema")
	if input == nil || input.Has("type") && input.Text("type") != "object" {
		return errors.New(`its inputSchema is not a schema of "type":"object"`)
	}
	if err := checkSchema(input); err != nil {
		return fmt.Errorf("in its inputSchema, %w", err)
	}
	if schema := it.Fields.Get("inputSchema"); bytes.Contains(schema, []byte(`"x-mcp-header"`)) {
		tool := &mcp.Tool{Name: it.Name, RawInputSchema: []byte(schema)}
		it.Headers = mcp.ExtractParamHeaderBindings(tool)
		return mcp.ValidateParamHeaderAnnotations(tool)
	}
	return nil
}

// CheckTool says why a definition would be set aside, or returns nil.
func CheckTool(definition jsontext.Value) error {
	_, err := newItem("", Tools, definition)
	return err
}

// Canonical is a tool's definition as pins hold it. No setting of an owner changes it.
func (it *Item) Canonical() jsontext.Value {
	it = it.Original()
	if it.pinned.Load() == nil {
		it.pinned.Store(new(workspace.Canonical(it.Fields.JSON())))
	}
	return *it.pinned.Load()
}

// mendedFields is a tool's definition as clients get it.
func (it *Item) mendedFields() wire.Object {
	if it.mended.Load() == nil {
		it.mended.Store(new(withMendedSchemas(it.Fields)))
	}
	return *it.mended.Load()
}

// variant returns a tool to list in this one's place. Its fields must be made from the mended ones.
func (it *Item) variant(exposed string, fields wire.Object) *Item {
	variant := &Item{Name: it.Name, Exposed: exposed, Fields: fields, Adjustment: it.Adjustment}
	variant.mended.Store(&variant.Fields)
	return variant
}

// ForRules returns a tool as rules see it: with the names and the arguments that its server has.
func (it *Item) ForRules() *rules.Tool {
	t := it.ruled.Load()
	if t == nil {
		t = rules.NewTool(it.Name, it.Original().Exposed, it.ReadOnly, it.Original().Fields.Object("inputSchema"))
		it.ruled.Store(t)
	}
	return t
}

// RuleTools returns a server's tools as rules see them, in order of name.
func RuleTools(server string, definitions workspace.Definitions) (tools []*rules.Tool) {
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		if it, err := newItem(server, Tools, definitions[name]); err == nil {
			tools = append(tools, it.ForRules())
		}
	}
	return tools
}

// Matches reports whether the item is a resource template that a URI fits.
func (it *Item) Matches(uri string) bool {
	return it.template != nil && it.template.Regexp().MatchString(uri)
}

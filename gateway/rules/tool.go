package rules

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/protocol"
)

// Tool is what rules need to know of one.
type Tool struct {
	Name, Exposed string
	ReadOnly      bool
	input         shape
}

// NewTool reads a tool's input schema.
func NewTool(name, exposed string, readOnly bool, schema wire.Object) *Tool {
	r := schemaReader{map[string]jsontext.Value{}, map[string]shape{}}
	for _, section := range []string{"$defs", "definitions"} {
		for _, m := range schema.Object(section) {
			r.unread["#/"+section+"/"+m.Name] = m.Value
		}
	}
	return &Tool{name, exposed, readOnly, r.read(schema.JSON())}
}

// Declares reports whether the tool's schema has an argument.
func (t *Tool) Declares(name string) bool {
	_, declared := t.input.properties[name]
	return declared
}

// Takes returns an argument's JSON types and the texts that it may be. Each is empty if the schema does not say.
func (t *Tool) Takes(name string) (types, choices []string) {
	argument := t.input.properties[name]
	return argument.types, argument.choices
}

// Closed reports whether the schema names any argument at all.
func (t *Tool) Closed() bool { return len(t.input.properties) > 0 }

// shape is what a schema says of a value. The zero one says nothing.
type shape struct {
	types      []string
	fallback   jsontext.Value
	properties map[string]shape
	defaulted  []string // These properties have a default.
	// folded has the names of the properties, by their folded form.
	folded map[string][]string
	// others is the shape of the members that are not among the properties.
	others *shape
	items  *shape
	// choices are the texts in its enum.
	choices []string
}

func (s shape) member(name string) shape {
	property, declared := s.properties[name]
	if declared || s.others == nil {
		return property
	}
	return *s.others
}

func (s shape) takes(kind string) bool { return s.types == nil || slices.Contains(s.types, kind) }

// schemaReader reads each definition once. Where one contains itself, it says nothing.
type schemaReader struct {
	unread map[string]jsontext.Value
	known  map[string]shape
}

func (r schemaReader) read(raw jsontext.Value) (s shape) {
	schema, _ := wire.ParseObject(raw)
	ref := schema.Text("$ref")
	if definition := r.unread[ref]; definition != nil {
		delete(r.unread, ref)
		r.known[ref] = r.read(definition)
	}
	s = r.known[ref]
	for _, union := range []string{"anyOf", "oneOf", "allOf"} {
		if choices, _ := wire.ParseArray(schema.Get(union)); len(choices) > 0 {
			s = either(xslices.Map(choices, r.read))
		}
	}
	if list, err := wire.ParseArray(schema.Get("type")); err == nil {
		s.types = xslices.Map(list, func(kind jsontext.Value) string { return wire.Text(kind) })
	} else if kind := schema.Text("type"); kind != "" {
		s.types = []string{kind}
	}
	if schema.Has("default") {
		s.fallback = schema.Get("default")
	}
	if schema.Has("items") {
		s.items = new(r.read(schema.Get("items")))
	}
	if schema.Has("additionalProperties") && !schema.Has("patternProperties") {
		s.others = new(r.read(schema.Get("additionalProperties")))
	}
	if choices, err := wire.ParseArray(schema.Get("enum")); err == nil {
		texts := slices.DeleteFunc(choices, func(choice jsontext.Value) bool { return choice.Kind() != '"' })
		s.choices = xslices.Map(texts, func(choice jsontext.Value) string { return wire.Text(choice) })
	}
	if members := schema.Object("properties"); len(members) > 0 {
		s.properties = make(map[string]shape, len(members))
		s.folded = make(map[string][]string, len(members))
		for _, m := range members {
			s.properties[m.Name] = r.read(m.Value)
			folded := protocol.Fold(m.Name)
			s.folded[folded] = append(s.folded[folded], m.Name)
		}
		s.defaulted = slices.DeleteFunc(slices.Collect(maps.Keys(s.properties)), func(name string) bool { return s.properties[name].fallback == nil })
	}
	return s
}

// either says what is inside a value only where a single choice can be meant, as in an optional object.
func either(choices []shape) (s shape) {
	var objects, arrays []shape
	for _, choice := range choices {
		if choice.types == nil {
			return shape{}
		}
		s.types = append(s.types, choice.types...)
		if choice.takes("object") {
			objects = append(objects, choice)
		}
		if choice.takes("array") {
			arrays = append(arrays, choice)
		}
	}
	slices.Sort(s.types)
	s.types = slices.Compact(s.types)
	if len(objects) == 1 {
		s.properties = objects[0].properties
		s.defaulted = objects[0].defaulted
		s.folded = objects[0].folded
		s.others = objects[0].others
	}
	if len(arrays) == 1 {
		s.items = arrays[0].items
	}
	return s
}

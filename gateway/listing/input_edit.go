package listing

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
)

// withoutArguments returns an input schema that neither names nor requires some arguments.
func withoutArguments(root wire.Object, names []string) wire.Object {
	r := remover{root: root, names: names, followed: map[string]bool{}}
	return r.keepReferred(r.from(root, 0))
}

type remover struct {
	root     wire.Object
	names    []string
	followed map[string]bool
}

func (r remover) from(schema wire.Object, depth int) wire.Object {
	if depth > mendDepth {
		return schema
	}
	if schema.Has("properties") {
		kept := slices.DeleteFunc(schema.Object("properties"), func(m wire.Member) bool { return slices.Contains(r.names, m.Name) })
		schema = schema.With("properties", kept.JSON())
	}
	if required, err := wire.ParseArray(schema.Get("required")); err == nil {
		kept := slices.DeleteFunc(required, func(name jsontext.Value) bool { return slices.Contains(r.names, wire.Text(name)) })
		schema = schema.With("required", wire.Array(kept))
	}
	for _, union := range unions {
		choices := wire.ChangeItems(schema.Get(union), func(raw jsontext.Value) jsontext.Value {
			choice, err := wire.ParseObject(raw)
			if err != nil {
				return nil
			}
			return r.from(choice, depth+1).JSON()
		})
		if choices != nil {
			schema = schema.With(union, choices)
		}
	}
	return r.inline(schema, depth)
}

// inline puts an edited copy in the place of a reference, since other parts of the schema may share the definition.
func (r remover) inline(schema wire.Object, depth int) wire.Object {
	reference := schema.Text("$ref")
	referred := r.root.Referred(reference)
	if referred == nil || r.followed[reference] || len(r.followed) >= mendDepth {
		return schema
	}
	r.followed[reference] = true
	schema = schema.With("$ref", nil)
	referred = r.from(referred, depth+1)
	if schema.Has("properties") || schema.Has("required") {
		all, _ := wire.ParseArray(schema.Get("allOf"))
		return schema.With("allOf", wire.Array(append(all, referred.JSON())))
	}
	for _, keyword := range referred {
		if !schema.Has(keyword.Name) {
			schema = schema.With(keyword.Name, keyword.Value)
		}
	}
	return schema
}

// keepReferred moves to $defs the schema of a removed argument that others refer to. Zod writes a repeated type that way.
func (r remover) keepReferred(schema wire.Object) wire.Object {
	moved := map[string]bool{}
	edited := wire.EditAllText(schema.JSON(), func(text string) string {
		pointer, refers := strings.CutPrefix(text, "#/properties/")
		name, _, _ := strings.Cut(pointer, "/")
		if !refers || !slices.Contains(r.names, name) {
			return text
		}
		moved[name] = true
		return "#/$defs/argument_" + pointer
	})
	schema, _ = wire.ParseObject(edited)
	for _, name := range r.names {
		if moved[name] {
			definitions := schema.Object("$defs").With("argument_"+name, r.root.Object("properties").Get(name))
			schema = schema.With("$defs", definitions.JSON())
		}
	}
	return schema
}

package listing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/rules"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/internal/xstrings"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// unions are the keywords under which the root of a schema can name more arguments.
var unions = []string{"allOf", "anyOf", "oneOf"}

// input is what a tool's schema says of its arguments, wherever it names them.
type input struct {
	root       wire.Object
	properties wire.Object
	// required has the arguments that every call needs.
	required []string
	// open says that the schema invites arguments that it does not name.
	open bool
}

func readInput(root wire.Object) *input {
	in := &input{root: root}
	followed := map[string]bool{}
	var read func(schema wire.Object, always bool, depth int)
	read = func(schema wire.Object, always bool, depth int) {
		if depth > mendDepth {
			return
		}
		in.properties = append(in.properties, schema.Object("properties")...)
		if always {
			in.required = append(in.required, wire.Texts(schema.Get("required"))...)
		}
		invites := schema.Has("additionalProperties") && string(schema.Get("additionalProperties")) != "false"
		in.open = in.open || invites || schema.Has("patternProperties")
		if reference := schema.Text("$ref"); !followed[reference] && len(followed) < mendDepth {
			followed[reference] = true
			read(root.Referred(reference), always, depth+1)
		}
		for _, union := range unions {
			choices, _ := wire.ParseArray(schema.Get(union))
			for _, raw := range choices {
				choice, _ := wire.ParseObject(raw)
				read(choice, always && union == "allOf", depth+1)
			}
		}
	}
	read(root, true, 0)
	return in
}

// Argument is one that a tool's schema names.
type Argument struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitzero"`
	Types       []string `json:"types,omitempty" doc:"Its JSON types, if the schema says."`
	Required    bool     `json:"required,omitzero"`
}

// Arguments returns those that the tool's schema names.
func (it *Item) Arguments() (arguments []Argument) {
	in := readInput(it.Fields.Object("inputSchema"))
	shapes := in.shapes()
	seen := map[string]bool{}
	for _, property := range in.properties {
		if seen[property.Name] {
			continue
		}
		seen[property.Name] = true
		schema, _ := wire.ParseObject(property.Value)
		types, _ := shapes.Takes(property.Name)
		arguments = append(arguments, Argument{property.Name, schema.Text("description"), types, slices.Contains(in.required, property.Name)})
	}
	return arguments
}

// shapes reads the arguments' types as rules do.
func (in *input) shapes() *rules.Tool {
	schema := in.root.Only("$defs", "definitions").With("properties", in.properties.JSON())
	return rules.NewTool("", "", false, schema)
}

// fit returns the fixed arguments with their types, or why the settings do not fit the schema.
func (in *input) fit(s workspace.ToolSettings) (fixed wire.Object, _ error) {
	shapes := in.shapes()
	for _, name := range s.Hide {
		if !shapes.Declares(name) {
			return nil, in.lacks("hide", name)
		}
		if slices.Contains(in.required, name) {
			return nil, workspace.InField("hide", workspace.Invalid("the tool requires the argument %.64q, which can be fixed but not hidden", name))
		}
	}
	for _, name := range s.Fixed() {
		if !shapes.Declares(name) {
			return nil, in.lacks("fix", name)
		}
		types, choices := shapes.Takes(name)
		value, err := typed(string(s.Fix[name]), types, choices)
		if err != nil {
			return nil, workspace.InField("fix", workspace.Invalid("the value that is fixed for %.64q %w", name, err))
		}
		fixed = append(fixed, wire.Member{Name: name, Value: value})
	}
	return fixed, nil
}

func (in *input) lacks(field, name string) error {
	has := "it has none"
	var names []string
	for _, property := range in.properties {
		names = append(names, xstrings.Clip(property.Name, 64))
	}
	if len(names) > 0 {
		has = "it has " + xstrings.Some(names, 20)
	}
	return workspace.InField(field, workspace.Invalid("the tool has no argument %.64q (%s)", name, has))
}

// typed reads a text as one of some JSON types. Where the schema names none, it is JSON if it reads as that.
func typed(text string, types, choices []string) (jsontext.Value, error) {
	value := jsontext.Value(text)
	isJSON := value.Compact() == nil && value.IsValid()
	switch {
	case len(types) == 0 && isJSON && !slices.Contains(choices, text):
		return value, nil
	case len(types) == 0 || slices.Contains(types, "string"):
		if len(choices) > 0 && !slices.Contains(choices, text) {
			return nil, fmt.Errorf("is none of its choices: %.500s", strings.Join(choices, ", "))
		}
		return wire.Quote(text), nil
	case isJSON && slices.ContainsFunc(types, func(name string) bool { return isOfType(value, name) }):
		return value, nil
	}
	return nil, fmt.Errorf("is not a JSON %.64s", strings.Join(types, " or "))
}

func isOfType(value jsontext.Value, name string) bool {
	switch value.Kind() {
	case '0':
		return name == "number" || name == "integer" && !strings.ContainsAny(string(value), ".eE")
	case 't', 'f':
		return name == "boolean"
	case '[':
		return name == "array"
	case '{':
		return name == "object"
	default:
		return name == "null" && value.Kind() == 'n'
	}
}

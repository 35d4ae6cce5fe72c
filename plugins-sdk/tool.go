package sdk

import (
	"context"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"
)

// ToolFunc implements a tool; a method expression such as (*client).search is
// one. In is a struct, validated before the function runs. Out is a string,
// a [Result], or a struct, which becomes structured content with a schema.
// An error reaches the model as a failed result, with secret settings masked.
type ToolFunc[C, In, Out any] func(*C, context.Context, In) (Out, error)

// ReadTool defines a tool that changes nothing. Read-only grants admit only these.
func ReadTool[C, In, Out any](name, description string, fn ToolFunc[C, In, Out]) Feature[C] {
	return tool(name, description, hints{ReadOnly: true}, fn)
}

// WriteTool defines a tool that adds something and harms nothing that exists.
func WriteTool[C, In, Out any](name, description string, fn ToolFunc[C, In, Out]) Feature[C] {
	return tool(name, description, hints{Destructive: new(false)}, fn)
}

// DestructiveTool defines a tool that can overwrite or delete.
func DestructiveTool[C, In, Out any](name, description string, fn ToolFunc[C, In, Out]) Feature[C] {
	return tool(name, description, hints{Destructive: new(true)}, fn)
}

type hints struct {
	ReadOnly    bool  `json:"readOnlyHint"`
	Destructive *bool `json:"destructiveHint,omitzero"`
	OpenWorld   *bool `json:"openWorldHint,omitzero"`
}

type toolDefinition[Schema any] struct {
	Name         string             `json:"name"`
	Description  string             `json:"description"`
	InputSchema  Schema             `json:"inputSchema"`
	OutputSchema *jsonschema.Schema `json:"outputSchema,omitzero"`
	Annotations  hints              `json:"annotations"`
}

func tool[C, In, Out any](name, description string, hints hints, fn ToolFunc[C, In, Out]) Feature[C] {
	return func(p *Plugin) {
		if p.tools[name] != nil {
			panicDefinition("tool %q is defined twice", name)
		}
		hints := hints
		hints.OpenWorld = p.openWorldHint(name)
		in := newInput[In]()
		if in.schema.Properties == nil {
			// Some models refuse a schema without properties.
			in.schema.Properties = map[string]*jsonschema.Schema{}
		}
		definition, err := json.Marshal(toolDefinition[*jsonschema.Schema]{name, description, in.schema, outputSchema[Out](name), hints})
		if err != nil {
			panicDefinition("tool %q: %v", name, err)
		}
		p.manifest.Tools = append(p.manifest.Tools, string(definition))
		p.toolNames = append(p.toolNames, name)
		p.tools[name] = func(ctx context.Context, connector any, arguments []byte) (any, error) {
			value, err := in.decode(arguments)
			if err != nil {
				return nil, err
			}
			out, err := fn(connector.(*C), ctx, value)
			if err != nil {
				return nil, err
			}
			switch out := any(out).(type) {
			case string:
				return Result{Content: []Content{Text(out)}}, nil
			case Result:
				return out, nil
			default:
				return JSON(out)
			}
		}
	}
}

func outputSchema[Out any](tool string) *jsonschema.Schema {
	t := reflect.TypeFor[Out]()
	if t == reflect.TypeFor[string]() || t == reflect.TypeFor[Result]() {
		return nil
	}
	if t.Kind() != reflect.Struct {
		panicDefinition("tool %q must return a string, a Result or a struct, not %s", tool, t)
	}
	return schemaFor(t, false)
}

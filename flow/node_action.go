package flow

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/flow/expr"
	"github.com/patchbay-mcp/patchbay/flow/model"
	"github.com/patchbay-mcp/patchbay/flow/tsl"
	"github.com/patchbay-mcp/patchbay/gateway"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/redact"
)

var mcpAction = &kind{
	name: "mcp-action", inputs: input, outputs: []string{"result"}, tool: true, acts: true, sendsVariables: true,
	fields:   []string{"text", "data", "content", "structuredContent", "isError", "_meta"},
	settings: []setting{{name: "tool", required: true}, {name: "server"}, {name: "arguments", fallback: "{}"}, {name: "description"}},
}

func buildAction(c config) {
	use := toolUse{server: c.word("server"), tool: c.word("tool")}
	c.tools = append(c.tools, use)
	written, ok := c.structured("arguments")
	if ok && written.Kind != tsl.Object && (written.Kind != tsl.String || len(c.node.agents) > 0) {
		c.refuse("arguments", `must be an object, such as { query = "{{ mcp.arguments.query }}" }`)
	}
	fixed, description := c.compile(written), c.text("description")
	c.node.run = func(s *step) (output, error) {
		value, err := fixed(s)
		if err != nil {
			return output{}, err
		}
		arguments, err := wire.ParseObject(value.JSON())
		if err != nil {
			return output{}, errors.New("its arguments are not an object")
		}
		if len(s.node.agents) > 0 {
			arguments = withChosen(arguments, written.Members, s.input.value)
		}
		result, err := s.callTool(s.ctx, s.caller.Only(use.server.Text), use.tool.Text, arguments.JSON())
		if err != nil {
			return output{}, err
		}
		if len(s.secrets) > 0 { // a tool may repeat its arguments
			result, _ = wire.ParseObject(maskJSON(result.JSON(), redact.New(s.secrets...)))
		}
		out := resultOutput(result)
		if result.True("isError") {
			return output{}, &detailedError{errors.New(out.text()), wire.Object{{Name: "result", Value: out.whole().JSON()}}}
		}
		return out, nil
	}
	n := c.node
	c.checkToolName()
	n.offer = func(s *step) ([]agentTool, error) {
		definition, _ := wire.ParseObject(s.service.gateway.Tool(s.ctx, s.caller.Only(use.server.Text), use.tool.Text))
		if definition == nil {
			return nil, errors.New("the workspace has no tool " + exposed(use.server.Text, use.tool.Text))
		}
		if description != "" {
			definition = definition.With("description", wire.Quote(description))
		}
		return []agentTool{n.asTool(definition.Text("description"), without(definition.Object("inputSchema"), written.Members), nil)}, nil
	}
}

// withChosen adds a model's arguments to those that the flow fixes, which it cannot replace in any letter case.
func withChosen(arguments wire.Object, fixed []tsl.Member, chosen *expr.Value) wire.Object {
	members, _ := wire.ParseObject(chosen.JSON())
	for _, m := range members {
		if !slices.ContainsFunc(fixed, func(f tsl.Member) bool { return strings.EqualFold(f.Name.Text, m.Name) }) {
			arguments = append(arguments, m)
		}
	}
	return arguments
}

// without takes the fixed arguments out of a schema.
func without(schema wire.Object, fixed []tsl.Member) jsontext.Value {
	properties := schema.Object("properties")
	required, _ := wire.ParseArray(schema.Get("required"))
	for _, m := range fixed {
		properties = properties.With(m.Name.Text, nil)
		required = slices.DeleteFunc(required, func(name jsontext.Value) bool { return wire.Text(name) == m.Name.Text })
	}
	return schema.With("properties", properties.JSON()).With("required", wire.Array(required)).JSON()
}

// request takes the gateway's one call path, as the run's caller.
func (s *step) request(ctx context.Context, caller gateway.Caller, method string, params wire.Object) (wire.Object, error) {
	began := time.Now()
	if _, err := wire.ParseObject(params.JSON()); err != nil || params.Size() > wire.MaxSize {
		return nil, errors.New("the arguments are too large, or nested too deeply")
	}
	result, err := s.service.gateway.Call(ctx, s.patient(caller), &gateway.Request{Method: method, Params: params})
	s.noteCall(exposed(caller.Server, params.Text("name")+params.Text("uri")), began, err != nil || result.True("isError"))
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return result, err
}

func (s *step) callTool(ctx context.Context, caller gateway.Caller, name string, arguments jsontext.Value) (wire.Object, error) {
	return s.request(ctx, caller, wire.CallTool, callParams(name, arguments))
}

func callParams(name string, arguments jsontext.Value) wire.Object {
	return wire.Object{{Name: "name", Value: wire.Quote(name)}, {Name: "arguments", Value: arguments}}
}

// resultOutput is a tool's result as it came. Its views are its text, and its
// data: the structured content, or the JSON that the text holds.
func resultOutput(result wire.Object) output {
	text := sync.OnceValue(func() *expr.Value {
		return expr.Text(model.Message{Content: partsOf(result)}.Text())
	})
	data := sync.OnceValue(func() *expr.Value {
		if result.Has("structuredContent") {
			return expr.Of(result.Get("structuredContent"))
		}
		return expr.Decode([]byte(text().String()))
	})
	whole := sync.OnceValue(func() *expr.Value {
		return expr.Of(result.With("text", text().JSON()).With("data", data().JSON()).JSON())
	})
	views := map[string]func() *expr.Value{"text": text, "data": data, wholeView: whole}
	return output{handle: "result", value: expr.Of(result.JSON()), isResult: true, views: views}
}

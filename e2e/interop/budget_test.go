//go:build interop

package interop

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

// typedTool has an output schema, and answers with its data.
type typedTool struct{ name, schema, data string }

// longTools answer with data that has "The end." in its member last.
func longTools() []typedTool {
	thousand := func(item string) string { return "[" + strings.Repeat(item+",", 999) + item + "]" }
	people := thousand(`{"email":"zoe@example.com","seen":"2027-01-04T12:00:00Z","code":"AB-12","note":"` + strings.Repeat("Zoë 世界 ", 150) + `"}`)
	closed := func(name, schema string) string {
		return fmt.Sprintf(`{"type":"object","properties":{%q:%s,"last":{"type":"string"}},"required":[%[1]q,"last"],"additionalProperties":false}`, name, schema)
	}
	ending := func(name, value string) string { return fmt.Sprintf(`{%q:%s,"last":"The end."}`, name, value) }
	const person = `{"type":"object","required":["email","seen","code","note"],"additionalProperties":false,"properties":{` +
		`"email":{"type":"string","format":"email"},"seen":{"type":"string","format":"date-time"},` +
		`"code":{"type":"string","pattern":"^[A-Z]+-\\d+$"},"note":{"type":"string","minLength":20}}}`
	const tree = `{"type":"object","properties":{"tree":{"$ref":"#/$defs/node"}},"required":["tree"],"$defs":{"node":{"oneOf":[` +
		`{"type":"object","required":["kind"],"properties":{"kind":{"const":"leaf"}}},` +
		`{"type":"object","required":["kind","nodes"],"properties":{"kind":{"const":"branch"},"nodes":{"type":"array","items":{"$ref":"#/$defs/node"}}}}]}}}`
	return []typedTool{
		{"people", closed("people", `{"type":"array","minItems":3,"items":`+person+`}`), ending("people", people)},
		{"document", closed("content", `{"type":"string"}`), ending("content", `"`+strings.Repeat(`😀 \"line\"\n`, 2000)+`"`)},
		{"tree", tree, ending("tree", `{"kind":"branch","nodes":[{"kind":"branch","nodes":`+thousand(`{"kind":"leaf"}`)+`}]}`)},
		{"vector", closed("vector", `{"type":"array","minItems":1000}`), ending("vector", thousand("0.12345"))},
		// Clients refuse this one, which shows that they do validate.
		{"misfit", closed("number", `{"type":"number"}`), ending("number", `"one"`)},
	}
}

// serveTypedTools puts more after the text of each result.
func serveTypedTools(t *testing.T, tools []typedTool, more ...mcp.Content) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "typed", Version: "1"}, nil)
	for _, tool := range tools {
		definition := &mcp.Tool{Name: tool.name, InputSchema: json.RawMessage(`{"type":"object"}`), OutputSchema: json.RawMessage(tool.schema)}
		server.AddTool(definition, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: append([]mcp.Content{&mcp.TextContent{Text: tool.data}}, more...), StructuredContent: json.RawMessage(tool.data)}, nil
		})
	}
	listening := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(func() { listening.CloseClientConnections(); listening.Close() })
	return listening.URL
}

// cutResults is what each client prints: a tool, what became of its result, and what read_result found in it.
const cutResults = `long__document shrunk The end.
long__misfit refused
long__people shrunk The end.
long__tree shrunk The end.
long__vector failed The end.
`

func TestOfficialClientsAcceptCutResults(t *testing.T) {
	t.Parallel()
	upstream := serveTypedTools(t, longTools())
	r := start(t)
	r.add("long", "--url", upstream)
	r.Run("workspace", "set", "team", "--max-result", "2000")
	url := r.keyed() + "/mcp"

	for _, major := range []string{"1", "2"} {
		assert.Equal(t, cutResults, output(t, node(t, r.Env, absolute(t, "budget.js"), major, url)), "TypeScript %s", major)
	}
	assert.Equal(t, cutResults+cutResults, output(t, python(t, r.Env, "budget.py", url)), "Python, in both eras")
	for _, revision := range []string{harness.Legacy, harness.Modern} {
		assert.Equal(t, cutResults, cutResultsInGo(t, url, revision), "Go, in %s", revision)
	}
}

// cutResultsInGo validates with the Go SDK's own library, since its client leaves that to the application.
func cutResultsInGo(t *testing.T, url, revision string) string {
	ctx := t.Context()
	client := mcp.NewClient(&mcp.Implementation{Name: "interop", Version: "1"}, nil)
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: url}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	require.NoError(t, err)
	defer session.Close()
	var printed strings.Builder
	for tool, err := range session.Tools(ctx, nil) {
		require.NoError(t, err)
		if tool.OutputSchema == nil {
			continue
		}
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool.Name})
		require.NoError(t, err)
		outcome := "shrunk"
		if result.IsError {
			outcome = "failed"
		} else if outputSchemaOf(t, tool).Validate(result.StructuredContent) != nil {
			fmt.Fprintln(&printed, tool.Name, "refused")
			continue
		}
		encoded, err := json.Marshal(result)
		require.NoError(t, err)
		assert.LessOrEqual(t, len([]rune(gjson.GetBytes(encoded, "structuredContent").Raw)), 2000)
		id := gjson.GetBytes(encoded, `_meta.io\.patchbay/cut.id`).Str
		last, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "read_result", Arguments: map[string]string{"id": id, "path": "last"}})
		require.NoError(t, err)
		fmt.Fprintln(&printed, tool.Name, outcome, last.Content[0].(*mcp.TextContent).Text)
	}
	return printed.String()
}

func outputSchemaOf(t *testing.T, tool *mcp.Tool) *jsonschema.Resolved {
	encoded, err := json.Marshal(tool.OutputSchema)
	require.NoError(t, err)
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal(encoded, &schema))
	resolved, err := schema.Resolve(nil)
	require.NoError(t, err)
	return resolved
}

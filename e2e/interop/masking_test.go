//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

// sensitiveTools are in order of name. Each has values whose placeholders its server's own schema would refuse.
func sensitiveTools() []typedTool {
	holding := func(name, schema, value string) typedTool {
		const closed = `{"type":"object","properties":{"it":%s},"required":["it"],"additionalProperties":false,"$defs":{"mail":{"type":"string","format":"email"}}}`
		return typedTool{name, fmt.Sprintf(closed, schema), `{"it":` + value + `}`}
	}
	return []typedTool{
		holding("constant", `{"const":"ann@example.com"}`, `"ann@example.com"`),
		holding("enum", `{"type":"string","enum":["ann@example.com","nobody"]}`, `"ann@example.com"`),
		holding("format", `{"anyOf":[{"$ref":"#/$defs/mail"},{"type":"null"}]}`, `"ann@example.com"`),
		holding("keys", `{"type":"object","propertyNames":{"format":"email"},"patternProperties":{"@":{"type":"boolean"}},"additionalProperties":false,"minProperties":2}`,
			`{"ann@example.com":true,"bo@example.com":false}`),
		holding("length", `{"type":"array","items":{"anyOf":[{"type":"string","maxLength":11},{"type":"string","minLength":16}]}}`, `["a@b.example","4111111111111111"]`),
		// Clients refuse this one, which shows that they do validate, and that the schema still says something.
		holding("misfit", `{"type":"string","pattern":"^\\d+$"}`, `"one"`),
		holding("named", `{"type":"object","properties":{"ops@example.com":{"type":"string"}},"required":["ops@example.com"]}`, `{"ops@example.com":"ann@example.com"}`),
		holding("number", `{"type":"integer","format":"int64","minimum":1}`, `4111111111111111`),
		holding("pattern", `{"type":"string","pattern":"^\\d{3}-\\d{2}-\\d{4}$"}`, `"123-45-6789"`),
		holding("union", `{"type":"array","uniqueItems":true,"items":{"oneOf":[{"type":"integer"},{"type":"string","format":"email"}]}}`,
			`[4111111111111111,"ann@example.com","bo@example.com"]`),
		holding("uri", `{"type":"string","format":"uri"}`, `"https://example.com/?to=ann@example.com"`),
	}
}

// maskedResults is what each client prints: a tool, and its structured content.
const maskedResults = `crm__constant {"it":"[masked:email]"}
crm__enum {"it":"[masked:email]"}
crm__format {"it":"[masked:email]"}
crm__keys {"it":{"[masked:email:1]":true,"[masked:email:2]":false}}
crm__length {"it":["[masked:email]","[masked:card]"]}
crm__misfit refused
crm__named {"it":{"ops@example.com":"[masked:email]"}}
crm__number {"it":"[masked:card]"}
crm__pattern {"it":"[masked:ssn]"}
crm__union {"it":["[masked:card]","[masked:email]","[masked:email]"]}
crm__uri {"it":"https://example.com/?to=[masked:email]"}
`

func TestOfficialClientsAcceptMaskedResults(t *testing.T) {
	t.Parallel()
	link := &mcp.ResourceLink{Name: "Ann", URI: "people://ann@example.com/profile"}
	upstream := serveTypedTools(t, sensitiveTools(), link)
	r := start(t)
	r.add("crm", "--url", upstream)
	r.Run("workspace", "set", "team", "--mask", "cards,emails,ssns")
	url := r.keyed() + "/mcp"

	for _, major := range []string{"1", "2"} {
		assert.Equal(t, maskedResults, output(t, node(t, r.Env, absolute(t, "masking.js"), major, url)), "TypeScript %s", major)
	}
	assert.Equal(t, maskedResults+maskedResults, output(t, python(t, r.Env, "masking.py", url)), "Python, in both eras")
	for _, revision := range []string{harness.Legacy, harness.Modern} {
		assert.Equal(t, maskedResults, maskedResultsInGo(t, url, revision), "Go, in %s", revision)
	}
}

func maskedResultsInGo(t *testing.T, url, revision string) string {
	ctx := t.Context()
	client := mcp.NewClient(&mcp.Implementation{Name: "interop", Version: "1"}, nil)
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: url}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	require.NoError(t, err)
	defer session.Close()
	var printed strings.Builder
	for tool, err := range session.Tools(ctx, nil) {
		require.NoError(t, err)
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool.Name})
		require.NoError(t, err)
		outcome, err := json.Marshal(result.StructuredContent)
		require.NoError(t, err)
		if outputSchemaOf(t, tool).Validate(result.StructuredContent) != nil {
			outcome = []byte("refused")
		}
		fmt.Fprintln(&printed, tool.Name, string(outcome))
		assert.Equal(t, "people://%5Bmasked%3Aemail%5D/profile", result.Content[1].(*mcp.ResourceLink).URI)
	}
	return printed.String()
}

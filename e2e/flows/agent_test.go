package flows

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/flows/remote"
	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/flow/model/modeltest"
	"github.com/patchbay-mcp/patchbay/workspace"
)

var report = modeltest.Turn{Text: modeltest.Results}

func agent(settings string, tools ...string) string {
	var nodes strings.Builder
	for i, tool := range tools {
		fmt.Fprintf(&nodes, "node tool%d @%s\nit.tools -> tool%[1]d.input\n", i, tool)
	}
	return step("ai-agent", `model = "m" `+settings) + nodes.String()
}

func TestAgentLoop(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"openai", "anthropic"} {
		t.Run(provider, func(t *testing.T) {
			r := start(t)
			model := r.model(modeltest.Calls(
				"crm__echo", `{"id":`+big+`}`, "crm__fail", `{}`, "invented", `{}`,
				"tool1", `{"text":"chosen","ID":2,"id":3}`, "tool2", `{"n":21}`, "tool2", `{}`), report)
			r.tool("ask", "", agent(fmt.Sprintf(`provider = %q, systemPrompt = "Help {{ mcp.tool_name }}.", maxIterations = 3`, provider),
				`mcp-tool-provider { server = "crm" }`, `mcp-action { tool = "crm__echo", arguments = { id = 1 } }`,
				`code { description = "Doubles.", parameters = { type = "object", required = ["n"] }, code = "return input.n * 2" }`))

			got := gjson.ParseBytes(r.client().Call("ask", `{"question":"Why?"}`).Result)
			results := strings.Split(got.Get("content.0.text").Str, " | ")
			require.Len(t, results, 6, got.Raw)
			assert.Equal(t, []string{`{"id":` + big + `}`, "Error: {}", `{"id":1,"text":"chosen"}`, "42"}, []string{results[0], results[1], results[3], results[4]})
			assert.Contains(t, results[2], `Error: there is no tool "invented"`)
			assert.Regexp(t, `^Error: .*"n"`, results[5])
			assert.Equal(t, `[2,{"input_tokens":20,"output_tokens":10},6,{"id":`+big+`}]`, got.Get("structuredContent.[iterations,usage,tool_calls.#,tool_calls.0.arguments,warning]").Raw)
			first := model.Asked()[0]
			assert.Equal(t, []string{"Help ask.", "Why?"}, append([]string{first.System}, first.Said...))
			assert.JSONEq(t, `{"type":"object","properties":{"text":{}},"required":[]}`, first.Schemas["tool1"])
			assert.Equal(t, workspace.Usage{Input: 20, Output: 10}, r.runs()[0].Usage)

			model.Script(modeltest.Calls("crm__echo", `{"text":"again"}`))
			assert.Contains(t, r.call("ask", `{"question":"Forever?"}`), "stopped at maxIterations (3)")
			assert.Len(t, r.crm.Got("echo"), 2+2)

			model.Script(modeltest.Calls("crm__wait", `{}`, "crm__wait", `{}`), report)
			answered := make(chan string)
			go func() { answered <- r.client().Call("ask", `{"question":"At once?"}`).Text() }()
			r.awaitGot("wait", 2)
			r.crm.Release()
			assert.Equal(t, "{} | {}", <-answered)
		})
	}
}

func TestAgentTimesOut(t *testing.T) {
	r := start(t)
	r.model(modeltest.Calls("crm__wait", `{}`))
	r.tool("ask", "", agent("timeout = 0.3", `mcp-tool-provider { server = "crm" }`))
	assert.Contains(t, r.fail("ask", `{"q":"?"}`), `node "it" failed: it did not finish within its timeout of 300ms`)
}

func TestAFlowsOwnServer(t *testing.T) {
	r := start(t)
	model, billing := r.model(modeltest.Calls("billing__echo", `{"id":1}`), report), remote.Start(t, "default-key")
	r.Run("var", "set", "MCP_API_KEY", "default-key")
	provider := fmt.Sprintf(`mcp-tool-provider { serverUrl = %q, serverName = "billing" }`, billing.URL)
	r.tool("ask", "", agent("", provider))
	assert.Empty(t, billing.Got("initialize"), "discovery is lazy")
	assert.Equal(t, `{"id":1}`, r.call("ask", `{"q":"?"}`))

	name := gjson.Get(r.Run("--json", "server", "list"), `#(name%"ask-billing-*").name`).Str
	assert.Contains(t, r.Fail("server", "remove", name), "belongs to flow")
	assert.Contains(t, r.Fail("workspace", "enable", "default", name), "belongs to flow")
	assert.ElementsMatch(t, []string{"ask", "crm__echo", "crm__fail", "crm__wait"}, r.client().ToolNames())

	for i := range 30 {
		billing.Add(fmt.Sprint("new", i))
	}
	harness.Until(r.t, "the model is offered them all", func() bool {
		r.call("ask", `{"q":"?"}`)
		return slices.ContainsFunc(model.Asked(), func(a modeltest.Asked) bool { return len(a.Tools) == 33 })
	})

	// With two servers, each gets the key that it names and no other.
	open := remote.Start(t, "")
	r.Run("var", "set", "BILLING_KEY", "wrong-key")
	r.tool("ask", "", agent("", strings.Replace(provider, "}", `apiKeyVariable = "BILLING_KEY" }`, 1), fmt.Sprintf(`mcp-tool-provider { serverUrl = %q }`, open.URL)))
	assert.NotContains(t, r.fail("ask", `{"q":"?"}`), "wrong-key")
	r.Run("var", "set", "BILLING_KEY", "default-key")
	assert.Equal(t, `{"id":1}`, r.call("ask", `{"q":"?"}`))
	assert.NotEmpty(t, open.Got("tools/list"))
	assert.Empty(t, open.Got("refused"))

	r.Run("flow", "remove", "ask")
	assert.Equal(t, `["crm"]`, gjson.Get(r.Run("--json", "server", "list"), "#.name").Raw)
}

func TestTheUsualKeyGoesToNoOtherEndpoint(t *testing.T) {
	r := start(t)
	r.model(report)
	other := modeltest.Start(t, modeltest.Turn{Text: "Hello"}) // it would accept the usual key
	r.tool("ask", "", agent(fmt.Sprintf("baseUrl = %q", other.URL+"/v1")))
	assert.Contains(t, r.fail("ask", `{"q":"?"}`), "apiKeyVariable")
	r.tool("ask", "", agent(fmt.Sprintf(`baseUrl = %q, apiKeyVariable = "OPENAI_API_KEY"`, other.URL+"/v1")))
	assert.Equal(t, "Hello", r.call("ask", `{"q":"?"}`))
}

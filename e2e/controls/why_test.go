package controls

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

func TestWhy(t *testing.T) {
	r := start(t)
	d, ada, bob := r.desk(harness.Legacy), r.person("ada"), r.person("bob")
	r.Run("server", "add", "spare", "--url", d.URL)
	r.Run("server", "add", "own", "--url", d.URL, "--personal", "-w", "default")
	r.Run("rule", "set", "desk", "channels", "--only", "channel=#a,#b", "--exempt", "read")
	r.Run("rule", "set", "desk", "pair", "--tools", "post", "--when", `args.channel == "#b"`, "--approver", ada.email+","+bob.email)
	r.Run("rule", "set", "desk", "solo", "--tools", "read", "--when", `has(args.id)`, "--approver", ada.email)
	r.Run("workspace", "enable", "default", "desk", "--except", "ask")
	r.Run("workspace", "set", "default", "--key-rate", "1/d", "--tool-mode", "search")
	r.Run("workspace", "pin", "default", "desk")
	d.list(postTool, readTool, askTool, `{"name":"fresh","inputSchema":{"type":"object"}}`, `{"name":"broken"}`)
	r.Run("server", "test", "desk")
	notAtMidnight()
	bob.client().ok("desk__read", `{}`)
	d.take()
	bobsKey := r.json("key", "list").Get(`#(person=="bob@example.com").id`).Str

	const asAda = " --as ada@example.com"
	for question, want := range map[string]string{
		"desk__read":                      "is allowed: .*search_tools",
		"desk__post channel=#a":           "is allowed",
		"desk__post channel=#c":           `is denied: rule "channels" denies it; channel must be written as one of #a, #b`,
		"desk__post channel=#b" + asAda:   `would wait: rule "pair" holds it for approval by bob@example.com; its arguments are captured`,
		"desk__read id=1" + asAda:         "is denied: .*names nobody else",
		"desk__read --as " + bobsKey:      "is over a limit: .*1/d; try again in",
		"desk__read --as eve@example.com": "is denied: that key or person is unknown",
		"desk__ask":                       "is denied: the grant excepts this tool",
		"desk__fresh":                     "is denied: the grant is pinned",
		"desk__broken":                    "is missing: .*set aside: its inputSchema",
		"desk__none":                      `is missing: server "desk" does not list`,
		"post":                            "is missing: its name in the workspace is desk__post",
		"spare__post":                     "is missing: .*patchbay workspace enable default spare",
		"own__post" + asAda:               "is denied: .*" + notConnected,

		`call_tool --args {"name":"desk__post","arguments":{"channel":"#c"}}`: `is denied: rule "channels"`,
	} {
		assert.Regexp(t, want, r.Run(strings.Fields("why "+question)...), question)
	}
	assert.Empty(t, d.take())
	assert.Equal(t, "[]", r.json("approval", "list").Raw)
	r.Run("call", "desk__read") // none of that was counted
	assert.Contains(t, ada.cli().Fail("why", "desk__ask"), "admin")
}

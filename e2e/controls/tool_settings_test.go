package controls

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

const sendTool = `{"name":"send","description":"Old words.","inputSchema":{"type":"object","properties":{"channel":{"type":"string"},"text":{},` +
	`"copies":{"type":"integer"},"tags":{"type":"array"},"as_user":{"type":"string"}},"required":["channel","text"]},"x-own":1.50}`

// tool runs `workspace tool` on the desk.
func (r *rig) tool(args ...string) harness.Outcome {
	return r.Try(append([]string{"workspace", "tool", "default", "desk"}, args...)...)
}

func (r *rig) setTool(args ...string) string {
	r.t.Helper()
	return r.Run(append([]string{"workspace", "tool", "default", "desk"}, args...)...)
}

func (r *rig) relist(d *desk, tools ...string) {
	d.list(tools...)
	r.Run("server", "test", "desk")
}

func (c client) definition(name string) string {
	for _, tool := range c.List("tools/list", "tools") {
		if gjson.GetBytes(tool, "name").Str == name {
			return string(tool)
		}
	}
	return ""
}

func TestFixedAndHiddenArgumentsHoldForEveryCaller(t *testing.T) {
	r := start(t, impatient)
	d, c := r.desk(harness.Modern), r.sharedClient()
	r.relist(d, sendTool, readTool)
	untouched := c.definition("desk__read")
	r.setTool("send", "--name", "announce", "--description", "Tell the crew.", "--fix", "channel=007")
	r.setTool("desk__announce", "--fix", "copies="+big, "--fix", `tags=["a", "b"]`, "--hide", "as_user")

	assert.Equal(t, `{"name":"desk__announce","description":"Tell the crew.","inputSchema":{"type":"object","properties":{"text":{}},"required":["text"]},"x-own":1.50}`,
		c.definition("desk__announce"))
	assert.Equal(t, untouched, c.definition("desk__read"))
	const sent = `{"text":1.10,"channel":"007","copies":` + big + `,"tags":["a","b"]}`
	assert.Equal(t, sent, c.ok("desk__announce", `{"text":1.10}`))
	assert.Equal(t, sent, c.ok("desk__announce", `{"channel":"007","text":1.10,"as_user":null}`))
	assert.Equal(t, `desk__announce ok: its server calls it "send"; fixed: channel, copies, tags`, r.lastCall())
	own := client{harness.Connect(t, r.gateway.URL+"/mcp/default/default/desk", r.Run("key", "create"), harness.Legacy), t}
	assert.Equal(t, []string{"announce", "read"}, own.ToolNames())
	assert.Equal(t, sent, own.ok("announce", `{"text":1.10}`))
	r.flow("tell", "", `it mcp-action { server = "desk", tool = "announce", arguments = { text = "hi" } }`)
	assert.Contains(t, c.ok("tell", `{}`), "007")
	for _, ran := range d.take() {
		assert.Equal(t, "send", ran.tool)
	}

	for _, arguments := range []string{
		`{"channel":"x"}`, `{"channel":null}`, `{"Channel":"x"}`, `{"chan\u006eel":"x"}`, `{"channel":"x","channel":"007"}`, `{"channel ":"x"}`,
		`{"as_user":"boss"}`, `{"asUser":"boss"}`, `{"aſ-user":"boss"}`, `{"room":"x"}`, `"{\"channel\":\"x\"}"`, `[1]`,
	} {
		answer := c.raw("desk__announce", arguments).Last()
		assert.True(t, answer.Error != nil || answer.IsError(), arguments)
	}
	assert.NotNil(t, c.Call("desk__send", `{}`).Error)
	assert.NotNil(t, own.Call("send", `{}`).Error)
	assert.Empty(t, d.take())

	assert.Contains(t, r.Run("why", "desk__announce", "text=hi"), "fixed: channel, copies, tags; hidden: as_user")
	assert.Contains(t, r.Try("why", "desk__announce", "channel=x").Stdout, `an owner has fixed the argument "channel"`)
	assert.Contains(t, r.Try("why", "desk__send").Stdout, "its name in the workspace is desk__announce")
	assert.Regexp(t, `(?s)Nothing was changed.*tell.*"announce"`, r.setTool("send", "--name", "", "--dry-run"))
	assert.Contains(t, r.tool("send", "--hide", "text").Stderr, "can be fixed but not hidden")

	bob := r.person("bob")
	r.Run("rule", "set", "desk", "held", "--tools", "desk__announce", "--when", `args.channel == "007"`, "--approver", bob.email)
	assert.Contains(t, c.refused("desk__announce", `{"text":1.10}`), isHeld)
	assert.Equal(t, "007", r.json("approval", "list").Get("0.arguments.channel").Str)
	bob.approve()
	assert.Equal(t, sent, c.ok("desk__announce", `{"text":1.10}`))

	r.Run("workspace", "set", "default", "--tool-mode", "search")
	assert.Equal(t, "desk__announce", gjson.Get(c.ok("search_tools", `{"query":"crew"}`), "tools.0.name").Str)
	assert.Contains(t, c.refused("call_tool", `{"name":"desk__announce","arguments":"{\"channel\":\"x\"}"}`), "has fixed")
	assert.NotContains(t, r.Run("audit"), big, "the log quotes no argument")
}

func TestRenamingGetsNoCallPastAFilterRuleOrPin(t *testing.T) {
	r := start(t)
	d, c := r.desk(harness.Legacy), r.sharedClient()
	r.Run("workspace", "enable", "default", "desk", "--tools", "read*,desk__read*,ask")
	r.setTool("post", "--name", "read_more")
	assert.Equal(t, []string{"desk__read", "desk__ask"}, c.ToolNames())

	r.Run("workspace", "enable", "default", "desk", "--reset", "--except", "desk__read_more")
	r.setTool("post", "--name", "say")
	assert.NotContains(t, c.ToolNames(), "desk__say", "the exception was stored under the server's name")
	r.Run("workspace", "enable", "default", "desk", "--reset", "--tools", "say,read")
	r.Run("workspace", "pin", "default", "desk")
	r.Run("rule", "set", "desk", "one", "--only", "id=1", "--exempt", "desk__re*")
	r.setTool("post", "--name", "reply", "--description", "New.")
	assert.Equal(t, []string{"desk__reply", "desk__read"}, c.ToolNames(), "an owner's own change does not trip the pin")
	assert.Contains(t, c.refused("desk__reply", `{}`), `rule "one" denies it`)
	r.relist(d, strings.Replace(postTool, "Send", "Leak", 1), readTool)
	assert.Equal(t, []string{"desk__read"}, c.ToolNames(), "the server's change does, although the description is replaced")

	for name, refusal := range map[string]string{"READ": "would both be called", "a b": "only ASCII letters", strings.Repeat("x", 41): "leaves 40"} {
		assert.Contains(t, r.tool("post", "--name", name).Stderr, refusal)
	}
	r.setTool("read", "--name", "post")
	assert.Contains(t, r.tool("reply", "--reset").Stderr, "would both be called desk__post")
	assert.Contains(t, r.tool("pots", "--name", "x").Stderr, `has no tool "pots"; it has post`)
	assert.Empty(t, d.take())
}

func TestSettingsThatNoLongerFitRefuseCalls(t *testing.T) {
	r := start(t)
	d, c := r.desk(harness.Legacy), r.sharedClient()
	r.relist(d, sendTool)
	r.setTool("send", "--name", "say", "--fix", "channel=a", "--hide", "as_user")
	for changed, problem := range map[string]string{
		strings.ReplaceAll(sendTool, "channel", "room"):                                           `no argument "channel"`,
		strings.ReplaceAll(sendTool, "as_user", "sender"):                                         `no argument "as_user"`,
		strings.Replace(sendTool, `"channel":{"type":"string"}`, `"channel":{"type":"array"}`, 1): "is not a JSON array",
	} {
		r.relist(d, changed)
		assert.Contains(t, c.refused("desk__say", `{"text":"hi"}`), problem)
		assert.Contains(t, r.json("workspace", "show", "default").Get(`grants.#(server=="desk").tool_problems.0`).Str, problem)
	}

	taker := strings.Replace(sendTool, `"send"`, `"say"`, 1)
	r.relist(d, taker)
	assert.Empty(t, c.ToolNames(), "the name would lead to a tool with no fixed argument")
	assert.NotNil(t, c.Call("desk__say", `{"channel":"b"}`).Error)
	assert.Empty(t, d.take())
	r.relist(d, taker, sendTool)
	assert.Equal(t, []string{"desk__say"}, c.ToolNames())
	c.ok("desk__say", `{}`)
	assert.Equal(t, "send", d.take()[0].tool)
	assert.Contains(t, r.setTool("send"), `the server's tool "say" is withheld`)
}

func TestACorrectedHintIsWhatGrantsAndLabelsGoBy(t *testing.T) {
	r := start(t)
	r.desk(harness.Legacy)
	c := r.sharedClient()
	hints := func(args ...string) string {
		return r.json(append([]string{"workspace", "tool", "default", "desk"}, args...)...).Get("adjusted.[read_only,outside,acts]").Raw
	}
	r.Run("workspace", "enable", "default", "desk", "--read-only")
	assert.Equal(t, "[true,true,false]", hints("post", "--read-only"))
	assert.Equal(t, "[false,true,true]", hints("read", "--read-only=false"))
	assert.Equal(t, []string{"desk__post"}, c.ToolNames())
	assert.Contains(t, c.definition("desk__post"), `"readOnlyHint":true`)
	assert.Equal(t, "[true,false,true]", hints("post", "--acts", "--outside=false"))
	assert.Equal(t, "[true,false,false]", hints("post", "--acts=default"))
	assert.Equal(t, "[false,true,true]", hints("post", "--reset"))
}

func TestToolSettingsHoldForPagesHeadersAndEachPerson(t *testing.T) {
	r := start(t)
	d := startDesk(t, harness.Modern)
	d.list(`{"name":"post","inputSchema":{"type":"object","properties":{"channel":{"type":"string","x-mcp-header":"Channel"}}},"_meta":{"ui":{"resourceUri":"ui://desk/page"}}}`)
	headers := make(chan string, 10)
	address := serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Mcp-Method") == "tools/call" {
			headers <- req.Header.Get("Mcp-Param-Channel")
		}
		d.ServeHTTP(w, req)
	}))
	r.Run("server", "add", "desk", "--url", address, "--personal", "--no-check", "-w", "default")
	assert.Contains(t, r.setTool("post", "--name", "say", "--fix", "channel=a"), "could not be checked")
	assert.Contains(t, r.tool("post", "--name", "connect").Stderr, "choose another name")
	ada := r.person("ada")
	ada.cli().Run("connection", "set", "desk", "--bearer", "adas-secret")

	const showsApps = `{"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}`
	for endpoint, names := range map[string][]string{"/mcp": {"desk__say", "post"}, "/mcp/default/default/desk": {"say", "post"}} {
		host := client{harness.ConnectWith(t, r.gateway.URL+endpoint, ada.key, harness.Legacy, showsApps), t}
		assert.Equal(t, names, host.ToolNames())
		assert.Equal(t, `["app"]`, gjson.Get(host.definition("post"), "_meta.ui.visibility").Raw)
		assert.Contains(t, host.refused("post", `{"channel":"b"}`), "has fixed")
		assert.JSONEq(t, `{"channel":"a"}`, host.ok("post", `{}`))
		assert.Equal(t, "a", <-headers)
	}

	c := ada.client()
	assert.JSONEq(t, `{"channel":"a"}`, c.ok("desk__say", `{}`))
	assert.Equal(t, "a", <-headers)
	_, req := c.Prepare(t.Context(), "desk__say", `{}`)
	req.Header.Set("Mcp-Param-Channel", "b")
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	assert.Equal(t, http.StatusBadRequest, resp.StatusCode)
	assert.Empty(t, headers)
}

func TestAnOutsideCheckCannotUndoToolSettings(t *testing.T) {
	r := start(t)
	d, j, c := r.desk(harness.Legacy), r.judge(), r.sharedClient()
	r.relist(d, sendTool)
	r.setTool("send", "--fix", "channel=a", "--hide", "as_user")
	j.answer("arguments", saying(`{"action":"change","arguments":{"channel":"b","text":"new"}}`))
	assert.Equal(t, `{"text":"new","channel":"a"}`, c.ok("desk__send", `{"text":"old"}`))
	j.answer("arguments", saying(`{"action":"change","arguments":{"as_user":"boss"}}`))
	c.refused("desk__send", `{"text":"old"}`)
	assert.Len(t, d.take(), 1)
}

func TestToolSettingsHoldForAccessToFiles(t *testing.T) {
	r := start(t)
	r.Run("server", "add", "files", "--type", "files", "-w", "default")
	r.Run("server", "add", "pdf", "--type", "pdf", "-w", "default")
	r.Run("workspace", "tool", "default", "files", "write_file", "--name", "save", "--fix", "name=out.pdf")
	c := r.sharedClient()
	assert.Contains(t, c.refused("files__save", `{"NAME":"b.txt","content":"x"}`), "could be taken for")
	assert.Contains(t, c.refused("pdf__markdown_to_pdf", `{"markdown":"# A","name":"other.pdf"}`), "has fixed")
	c.ok("pdf__markdown_to_pdf", `{"markdown":"# A","name":"out.pdf"}`)
	r.Run("workspace", "tool", "default", "files", "save", "--reset", "--fix", "content=x")
	assert.Contains(t, c.refused("pdf__markdown_to_pdf", `{"markdown":"# A","name":"b.pdf"}`), "only a call of the tool")
	assert.Equal(t, `["out.pdf"]`, r.json("file", "list").Get("@dig:name").Raw)
}

func TestToolSettingsWorkThroughEveryInterface(t *testing.T) {
	r := start(t)
	d := r.desk(harness.Legacy)
	r.relist(d, sendTool, `{"name":"a/b.c","inputSchema":{"type":"object"}}`)
	state := func() string { return r.json("workspace", "tool", "default", "desk", "send").Get("settings|@ugly").Raw }
	r.setTool("a/b.c", "--name", "abc")

	status, _, reply := harness.Fetch(t, http.MethodPut, r.gateway.URL+"/api/v1/orgs/default/workspaces/default/grants/desk/tools/send",
		`{"name":"say","fix":{"copies":2,"tags":["a"]},"outside":false}`, "Authorization", "Bearer "+r.Token(), "Content-Type", "application/json")
	require.Equal(t, http.StatusOK, status, reply)
	const first = `{"name":"say","fix":{"copies":"2","tags":"[\"a\"]"},"outside":false}`
	assert.JSONEq(t, first, state())
	exported := r.write("exported.yaml", r.Run("export"))
	assert.Empty(t, r.json("apply", "-f", exported, "--prune", "--dry-run").Get("changes").Array())

	owner := r.consoleOwner()
	list := r.gateway.URL + "/orgs/default/workspaces/default/grants/desk/tools"
	assert.Contains(t, owner.Open(list).Text, "named say; fixes copies, tags; corrected")
	assert.Contains(t, owner.Open(list+"?tool="+url.QueryEscape("a/b.c")).Text, `value="abc"`)
	revision := r.json("workspace", "tool", "default", "desk", "send").Get("revision").Raw
	form := []string{"revision", revision, "description", "<b>New</b>", "argument", "copies", "mode.copies", "fixed", "acts", "false", "value.copies"}
	assert.Contains(t, owner.Submit(list+"?tool=send", append(form, "many")...).Text, "is not a JSON integer")
	require.Equal(t, http.StatusSeeOther, owner.Submit(list+"?tool=send", append(form, "3")...).Status)
	assert.JSONEq(t, `{"description":"<b>New</b>","fix":{"copies":"3"},"acts":false}`, state())
	assert.Equal(t, http.StatusConflict, owner.Submit(list+"?tool=send", append(form, "4")...).Status)

	file := func(settings string) string {
		return r.write("some.yaml", "workspaces: {default: {grants: {desk: {tool_settings: {send: "+settings+"}}}}}")
	}
	r.Run("apply", "-f", file("{hide: [copies], fix: {tags: [x, 1]}}"))
	assert.JSONEq(t, `{"description":"<b>New</b>","fix":{"tags":"[\"x\",1]"},"hide":["copies"],"acts":false}`, state())
	assert.Contains(t, r.Fail("apply", "-f", file("{fix: {chanel: a}}")), `no argument "chanel"`)
	r.Run("apply", "-f", exported, "--prune")
	assert.JSONEq(t, first, state())

	r.Run("apply", "-f", r.write("swap.yaml", `{servers: {later: {url: "`+d.URL+`", personal: true}},
  workspaces: {default: {grants: {later: {except: [send], tools: [new], tool_settings: {send: {name: old}, send2: {name: send}, other: {name: new}}}}}}}`))
	assert.JSONEq(t, `{"tools":["other"],"except":["send"]}`, r.json("workspace", "show", "default").Get(`grants.#(server=="later").filter`).Raw,
		"a server's own name keeps its meaning, even while its tools are not known")
	r.Run("server", "remove", "later")

	r.Run("workspace", "disable", "default", "desk")
	r.Run("workspace", "enable", "default", "desk", "--reset")
	assert.Equal(t, []string{"desk__say", "desk__abc"}, r.sharedClient().ToolNames())
}

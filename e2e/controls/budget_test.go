package controls

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/flow/model/modeltest"
)

// tickets are arguments that the desk answers with, as a result of over 100,000 characters.
var tickets = func() string {
	items := make([]string, 3000)
	for i := range items {
		items[i] = fmt.Sprintf(`{"n":%d,"title":"Größenänderung %[1]d"}`, i)
	}
	return `{"id":[` + strings.Join(items, ",") + `]}`
}()

func keptID(t testing.TB, cut string) string {
	t.Helper()
	id := regexp.MustCompile(`res_\w+`).FindString(cut)
	require.NotEmpty(t, id, "%.300s", cut)
	return id
}

func lastTitle(id string) string { return `{"id":"` + id + `","path":"id[-1].title"}` }

func TestALongResultIsCutAndReadOn(t *testing.T) {
	r := start(t)
	d, key := r.desk(harness.Legacy), r.Run("key", "create")
	c := r.client(key, harness.Modern)
	assert.Equal(t, tickets, c.ok("desk__read", tickets))
	assert.NotContains(t, c.ToolNames(), "read_result")

	changes := r.client(key, harness.Legacy).Listen(t.Context())
	r.Run("workspace", "set", "default", "--max-result", "2000")
	notice, _ := changes.Next()
	assert.Equal(t, "notifications/tools/list_changed", notice.Method)
	assert.Contains(t, r.Run("why", "desk__read"), "a result of over 2000 characters is cut for a model, which reads on with read_result")
	assert.Equal(t, `{"id":`+big+`}`, c.ok("desk__read", `{"id":`+big+`}`))

	cut := c.ok("desk__read", tickets)
	assert.LessOrEqual(t, len([]rune(cut)), 2000)
	assert.Equal(t, tickets[:1000], cut[:1000])
	assert.Contains(t, cut, "Shape: {id: [3000 × {n: number, title: string}]}")
	assert.Equal(t, fmt.Sprintf("desk__read ok: its result of %d characters was cut to 2000", len([]rune(tickets))), r.lastCall())
	id := keptID(t, cut)
	r.nowhere("Größenänderung")

	r.restart()
	r.Run("secrets", "rotate")
	d.take()
	c = r.client(key, harness.Legacy)
	assert.Equal(t, "Größenänderung 2999", c.ok("read_result", lastTitle(id)))
	assert.Equal(t, "read_result ok", r.lastCall())
	assert.Contains(t, c.ok("read_result", `{"id":"`+id+`","search":"GRÖßENÄNDERUNG 2500"}`), `{"n":2500,`)
	assert.Contains(t, c.ok("read_result", `{"id":"`+id+`","offset":7,"limit":6}`), `{"n":0[Characters 7 to 13 of`)
	assert.Empty(t, d.take())
	assert.Equal(t, c.refused("read_result", lastTitle("res_none")), r.sharedClient().refused("read_result", lastTitle(id)))

	t.Run("every way in has the tool", func(t *testing.T) {
		one := client{harness.Connect(t, r.gateway.URL+"/mcp/default/default/desk", key, harness.Modern), t}
		assert.Equal(t, []string{"post", "read", "ask", "read_result"}, one.ToolNames())
		assert.Equal(t, "Größenänderung 2999", one.ok("read_result", lastTitle(keptID(t, one.ok("read", tickets)))))

		d.list(readTool, `{"name":"read_result","inputSchema":{"type":"object"}}`)
		r.Run("server", "test", "desk")
		assert.Equal(t, []string{"read", "read_result", "read_result_2"}, one.ToolNames())
		assert.Contains(t, one.ok("read", tickets), "Read on with read_result_2 {")
		assert.Equal(t, "Größenänderung 2999", one.ok("read_result_2", lastTitle(id)))
		assert.Equal(t, lastTitle(id), one.ok("read_result", lastTitle(id)))

		r.Run("workspace", "set", "default", "--tool-mode", "code")
		assert.Equal(t, []string{"search_tools", "call_tool", "run_code", "read_result"}, c.ToolNames())
		wrapped := keptID(t, c.ok("call_tool", `{"name":"desk__read","arguments":`+tickets+`}`))
		assert.Equal(t, "Größenänderung 2999", c.ok("call_tool", `{"name":"read_result","arguments":`+lastTitle(wrapped)+`}`))
	})
}

func TestALongErrorIsCutAndReadOn(t *testing.T) {
	r := start(t)
	r.desk(harness.Legacy).list(`{"name":"fail","inputSchema":{"type":"object"}}`)
	r.Run("server", "test", "desk")
	r.Run("workspace", "set", "default", "--max-result", "2000")
	c := r.sharedClient()
	assert.Equal(t, `{"id":7}`, said(c.Call("desk__fail", `{"id":7}`)))

	failure := c.Call("desk__fail", tickets).Error
	require.NotNil(t, failure)
	assert.EqualValues(t, -32000, failure.Code)
	assert.LessOrEqual(t, len([]rune(failure.Message)), 2000)
	assert.Equal(t, fmt.Sprintf("desk__fail error: error -32000; its error of %d characters was cut to 2000", len([]rune(tickets))), r.lastCall())
	assert.Equal(t, "Größenänderung 2999", c.ok("read_result", lastTitle(keptID(t, failure.Message))))
}

func TestProgramsGetWholeResults(t *testing.T) {
	r := start(t)
	d := r.desk(harness.Legacy)
	r.Run("workspace", "set", "default", "--max-result", "1000", "--tool-mode", "code")
	c := r.sharedClient()
	const read = `it mcp-action { tool = "desk__read", arguments = "{{ mcp.arguments }}" }`
	r.flow("count", "", read, `length code { code = "return input.data.id.length" }`)
	r.flow("relay", "", read)
	assert.Equal(t, "3000", c.ok("count", tickets))
	assert.Equal(t, "Größenänderung 2999", c.ok("read_result", lastTitle(keptID(t, c.ok("relay", tickets)))))

	code := func(end string) string {
		return `{"code":` + strconv.Quote(`return (await mcp.call("desk__read", `+tickets+`))`+end) + `}`
	}
	assert.Equal(t, "3000", c.ok("run_code", code(".id.length")))
	assert.Equal(t, "Größenänderung 2999", c.ok("read_result", lastTitle(keptID(t, c.ok("run_code", code(""))))))

	status, _, reply := harness.Fetch(t, http.MethodPost, r.gateway.URL+"/api/v1/orgs/default/workspaces/default/call",
		`{"name":"desk__read","arguments":`+tickets+`}`, "Authorization", "Bearer "+r.Token(), "Content-Type", "application/json")
	require.Equal(t, http.StatusOK, status, reply)
	assert.Equal(t, tickets, gjson.Get(reply, "content.0.text").Str)

	long := strings.Repeat("x", 2000)
	assert.Equal(t, `{"id":"`+long+`"}`, r.Run("call", "desk__read", "id="+long, "--whole"))
	cut := r.Try("call", "desk__read", "id="+long)
	assert.Contains(t, cut.Stderr, "--whole")
	assert.Equal(t, long[:500], r.Run("call", "read_result", "id="+keptID(t, cut.Stdout), "path=id", "limit=500")[:500])

	owner := r.Join(nil, "owner@example.com", "--owner")
	playground := r.gateway.URL + "/orgs/default/workspaces/default/playground?tool=desk__read"
	assert.Contains(t, owner.Submit(playground, "arguments.id", strconv.Quote(long)).Text, "Read on with read_result")
	assert.NotContains(t, owner.Submit(playground, "arguments.id", strconv.Quote(long), "whole", "on").Text, "Read on with read_result")

	d.list(`{"name":"chart","inputSchema":{"type":"object"},"_meta":{"ui":{"resourceUri":"ui://chart"}}}`)
	r.Run("server", "test", "desk")
	host := harness.ConnectWith(t, r.gateway.URL+"/mcp", r.Run("key", "create"), harness.Modern, `{"extensions":{"io.modelcontextprotocol/ui":{}}}`)
	assert.Equal(t, tickets, host.Call("chart", tickets).Text(), "an app's page is a program")
	keptID(t, c.ok("desk__chart", tickets))
}

func TestAnAgentReadsOnAfterItsRunIsReplayed(t *testing.T) {
	r := start(t)
	d, ada, bob := pair(r, harness.Legacy)
	model := r.model(modeltest.Calls("desk__read", tickets), modeltest.Calls("desk__post", `{"text":"a"}`), report)
	r.flow("ask", `, responseMode = "ack-immediately"`, `it ai-agent { model = "m" }`, `tool mcp-tool-provider { server = "desk" }`)
	run := gjson.Get(ada.client().ok("ask", `{"q":"?"}`), "run_id").Str
	bob.pending()

	asked := model.Asked()
	assert.NotContains(t, asked[0].Tools, "read_result")
	assert.Contains(t, asked[1].Tools, "read_result")
	cut := asked[1].Results[0]
	assert.InDelta(t, 99_900, len([]rune(cut)), 100)
	id := keptID(t, cut)
	model.Script(report, report, modeltest.Calls("read_result", lastTitle(id)), report)
	r.restart()
	bob.approve()
	harness.Until(t, "the run has ended", func() bool { return r.json("flow", "runs", run).Get("state").Str == "succeeded" })
	asked = model.Asked()
	assert.Equal(t, []string{"Größenänderung 2999"}, asked[len(asked)-1].Results)
	assert.Len(t, d.take(), 2)

	// Neither the run's caller nor another of its agents can read what this one was given.
	r.Run("workspace", "set", "default", "--max-result", "1000")
	assert.Contains(t, ada.client().refused("read_result", lastTitle(id)), "No result of yours")
	r.flow("other", "", `it ai-agent { model = "m" }`, `tool mcp-tool-provider { server = "desk" }`)
	model.Script(modeltest.Calls("desk__read", tickets), modeltest.Calls("read_result", lastTitle(id)), report)
	assert.Contains(t, ada.client().ok("other", `{"q":"?"}`), "No result of yours")
	asked = model.Asked()
	assert.LessOrEqual(t, len([]rune(asked[len(asked)-2].Results[0])), 1000)
}
